description: Jacobi's method for a screened Poisson equation, until it settles.
params: {folder: , steps: }
units:
  charge: {type: read, path: $folder/charge.npy}
  solve:
    type: loop
    count: $steps
    until: change < 2e-3
    carry:
      u: {start: 0 * charge, next: better}
    units:
      around: {type: correlate, in: u, weights: [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode: constant}
      better: (around + charge) / 4.1
      change: {type: reduce, in: abs(better - u), op: max}
  save: {type: write, in: solve.u, path: $folder/result.npy}
