description: The structural similarity of each pair of frames in two videos.
params: {folder: }
units:
  clean: {type: read, path: $folder/clean.npy}
  noisy: {type: read, path: $folder/noisy.npy}
  x: &window {type: gaussian, in: clean, sigma: [1.5, 1.5], truncate: 3.5, mode: mirror}
  y: {<<: *window, in: noisy}
  xx: {<<: *window, in: clean * clean}
  yy: {<<: *window, in: noisy * noisy}
  xy: {<<: *window, in: clean * noisy}
  brightness: (2 * x * y + 1e-4) / (x * x + y * y + 1e-4)
  structure: (2 * (xy - x * y) + 9e-4) / (xx - x * x + yy - y * y + 9e-4)
  score: {type: reduce, in: brightness * structure, op: mean, axis: [1, 2]}
  save: {type: write, in: score, path: $folder/result.npy}
