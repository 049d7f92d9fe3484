description: Horn and Schunck's optical flow between two frames.
params: {folder: , steps: }
units:
  before: {type: read, path: $folder/before.npy}
  after: {type: read, path: $folder/after.npy}
  ix: {type: correlate, in: before + after, weights: [-0.25, 0, 0.25]}
  iy: {type: correlate, in: before + after, weights: [[-0.25], [0], [0.25]]}
  it: after - before
  ring: "[[1, 2, 1], [2, 0, 2], [1, 2, 1]] / 12"
  flow:
    type: loop
    count: $steps
    carry:
      u: {start: 0 * it, next: mean_u - ix * misfit}
      v: {start: 0 * it, next: mean_v - iy * misfit}
    units:
      mean_u: {type: correlate, in: u, weights: ring}
      mean_v: {type: correlate, in: v, weights: ring}
      misfit: (ix * mean_u + iy * mean_v + it) / (0.25 + ix * ix + iy * iy)
  save: {type: write, in: "[flow.u, flow.v]", path: $folder/result.npy}
