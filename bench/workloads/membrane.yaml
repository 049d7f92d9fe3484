description: Conjugate gradients on a small grid, with a stencil for the matrix.
params: {folder: , steps: }
units:
  load: {type: read, path: $folder/load.npy}
  first: {type: reduce, in: load * load, op: sum}
  solve:
    type: loop
    count: $steps
    carry:
      x: {start: 0 * load, next: x + stride * way}
      residual: {start: load, next: rest}
      way: {start: load, next: rest + left / before * way}
      before: {start: first, next: left}
    units:
      image: {type: correlate, in: way, weights: [[0, -1, 0], [-1, 4, -1], [0, -1, 0]], mode: constant}
      curve: {type: reduce, in: way * image, op: sum}
      stride: before / curve
      rest: residual - stride * image
      left: {type: reduce, in: rest * rest, op: sum}
  save: {type: write, in: solve.x, path: $folder/result.npy}
