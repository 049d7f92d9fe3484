description: Fits a decay with three parameters to each column, by Levenberg and Marquardt's steps.
params: {folder: , steps: }
units:
  times:  read('$folder/times.npy')[:, None]
  curves: read('$folder/curves.npy')
  fit:
    type: loop
    count: $steps
    carry:
      best:    {start: "ones([3, size(curves, 1)])", next: "where(gains, trial, best)"}
      damping: {start: "full(size(curves, 1), 0.01)", next: "damping * where(gains, 0.2, 5)"}
    units:
      p:      broadcast_to(best[:, None], [3, len(curves), size(curves, 1)])
      off:    p[0] * exp(-p[1] * times) + p[2] - curves
      slopes: grad(sum(off), p)
      normal: sum(slopes[:, None] * slopes, axis=2).T * (1 + damping[:, None, None] * eye(3))
      trial:  best - solve(normal, sum(slopes * off, axis=1).T[..., None], singular=nan)[..., 0].T
      after:  trial[0] * exp(-trial[1] * times) + trial[2] - curves
      gains:  sum(after ** 2, axis=0) < sum(off ** 2, axis=0)
  save: write(fit.best, '$folder/result.npy')
