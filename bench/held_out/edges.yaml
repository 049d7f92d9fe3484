description: Thin edges in a video, by Canny's first steps with two directions.
params: {folder: }
units:
  frames: {type: read, path: $folder/frames.npy}
  smooth: {type: gaussian, in: frames, sigma: [1, 1], mode: mirror}
  gx: {type: correlate, in: smooth, weights: [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], mode: mirror}
  gy: {type: correlate, in: smooth, weights: [[-1, -2, -1], [0, 0, 0], [1, 2, 1]], mode: mirror}
  strength: sqrt(gx * gx + gy * gy)
  across: {type: maximum, in: strength, size: [1, 3]}
  down: {type: maximum, in: strength, size: [3, 1]}
  edge: strength >= where(abs(gx) > abs(gy), across, down) and strength > 100
  save: {type: write, in: edge, path: $folder/result.npy}
