description: Conjugate gradients on a small dense system, until the residual is small.
params: {folder: , steps: }
units:
  a: {type: read, path: $folder/a.npy}
  b: {type: read, path: $folder/b.npy}
  first: {type: reduce, in: b * b, op: sum}
  solve:
    type: loop
    count: $steps
    until: left < 1e-12 * first
    carry:
      x: {start: 0 * b, next: x + stride * way}
      residual: {start: b, next: rest}
      way: {start: b, next: rest + left / before * way}
      before: {start: first, next: left}
    units:
      image: {type: matmul, a: a, b: way}
      curve: {type: reduce, in: way * image, op: sum}
      stride: before / curve
      rest: residual - stride * image
      left: {type: reduce, in: rest * rest, op: sum}
  save: {type: write, in: solve.x, path: $folder/result.npy}
