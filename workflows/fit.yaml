millrace: 1
description: >
  Fit a model to the curve at every pixel of a stack, by Levenberg and Marquardt's method, as
  `scipy.optimize.curve_fit` does for one. It prints how many fits failed, and those get NaN.
params:
  curves:             # The samples along one axis, and the pixels along the others. NaN is left out.
  dataset: ""         # The dataset, in an HDF5 file that has several.
  axis: 0             # The axis of the samples.
  x: none             # A file with each sample's position. none for 0, 1, 2 ...
  model: decay        # decay, peak, or the full path of a file that computes y from x and p.
  start:              # The parameters to start from, as a list.
  starts: none        # A file that is added to those, for a start at each pixel: [parameters, ...].
  sigma: none         # A file with each sample's uncertainty, which broadcasts with the curves.
  steps: 100          # The most steps.
  tolerance: 0.003    # A fit has converged within this many standard errors of its minimum.
  precision: f32      # Or f64, for parameters that the data can hardly tell apart.
  output: fit.h5      # The HDF5 file for /parameters, /errors, /chi2 and /status.
units:
  given:   read($curves, dataset=$dataset)
  one:     ones([], dtype=$precision)
  stack:   moveaxis(select($precision, f32=f32(given), f64=f64(given)), $axis, 0)
  y:       stack.reshape(len(stack), -1)
  places:  select($x, none=arange(len(y)), otherwise=read($x).reshape(len(y)))
  x:       select($precision, f32=f32(places), f64=f64(places))[:, None]
  sigma:   select($sigma, none=one, otherwise=moveaxis(broadcast_to(f32(read($sigma)), given.shape), $axis, 0).reshape(y.shape))
  used:    isfinite(y / sigma)
  count:   len($start)
  offsets: select($starts, none=0, otherwise=f32(read($starts)).reshape(count, size(y, 1)))
  first:   (zeros([count, size(y, 1)], dtype=$precision) + $start[:, None] + offsets).T

  rounding: 4 * select($precision, f32=2 ** -23, f64=2 ** -52)
  freedom:  sum(used, axis=0) - count
  power:    sum(where(used, y / sigma, 0) ** 2, axis=0)
  diagonal: eye(count) != 0

  search:
    type: loop
    count: $steps
    until: all(is_still or damping > 1e12)
    carry:
      trial:   {start: first, next: point - stride}
      best:    {start: first, next: point}
      cost:    {start: "full(size(y, 1), inf, dtype=$precision)", next: least}
      normal:  {start: "zeros([size(y, 1), count, count], dtype=$precision)", next: bend}
      slope:   {start: 0 * first, next: tilt}
      damping: {start: "full(size(y, 1), 0.01, dtype=$precision)", next: brake}
      arrived: {start: "zeros(size(y, 1), dtype=bool)", next: is_near}
    units:
      # With a copy of the parameters for each sample, one gradient is the whole Jacobian.
      p:      broadcast_to(trial.T[:, None], [count, len(y), size(y, 1)])
      model:  select($model, decay=workflow('parts/decay.yaml', x=x, p=p),
                     peak=workflow('parts/peak.yaml', x=x, p=p), otherwise=workflow($model, x=x, p=p))
      off:    where(used, (model - y) / sigma, 0)
      slopes: where(used, grad(sum(off), p), 0)
      tried:  sum(off * off, axis=0)

      # Close to the minimum, rounding hides a gain in the cost, though the steps still help.
      is_kept: not arrived and tried < inf and tried <= cost + rounding * sqrt(tried * power)
      point:   where(is_kept[:, None], trial, best)
      least:   where(is_kept, tried, cost)
      bend:    where(is_kept[:, None, None], sum(slopes[:, None] * slopes, axis=2).T, normal)
      tilt:    where(is_kept[:, None], sum(slopes * off, axis=1).T, slope)
      brake:   damping * where(arrived, 1, where(tried < cost, 0.2, 4))
      # A parameter without effect here stays where it is, while the others move.
      damped:  where(diagonal, where(bend == 0, 1, bend * (1 + brake[:, None, None])), bend)
      stride:  solve(damped, tilt[..., None], singular=nan)[..., 0]

      # What a full step would still gain, beside the noise and what rounding leaves of an exact fit.
      gain:     sum(tilt * solve(bend, tilt[..., None], singular=nan)[..., 0], axis=1)
      grain:    rounding ** 2 * (power + sum(einsum('nkk->nk', bend) * point * point, axis=1))
      enough:   $tolerance ** 2 * least / max(freedom, 1) + grain
      is_near:  abs(gain) <= enough
      is_still: is_near or not least < inf or (isnan(gain) and sum(tilt * stride, axis=1) <= enough)

  # How much the other parameters swell each one's variance. Past 1 / rounding it is all rounding.
  spread:   einsum('nkk->nk', inv(search.normal, singular=nan))
  swelling: spread * einsum('nkk->nk', search.normal)
  # A parameter also has to show: to change it by its own size, or its start's, must beat rounding.
  shows:    first == 0 or einsum('nkk->nk', search.normal) * max(search.best ** 2, first ** 2) > rounding ** 2 * power[:, None]
  is_known: all(shows and 0 < swelling < 1 / rounding / 10, axis=1) and freedom >= 0
  status:   u8(where(not search.cost < inf, 3, where(not is_known, 2, where(search.arrived, 0, 1))))
  errors:   sqrt(spread * where(freedom > 0, search.cost / freedom, inf)[:, None])

  failed:      print(sum(status != 0))
  maps:        require(stack[:count], len(stack) >= count, 'there are more parameters than samples')
  save:        write(where(status == 0, search.best.T, nan).reshape(maps.shape), $output, dataset='/parameters')
  save_errors: write(where(status == 0, errors.T, nan).reshape(maps.shape), $output, dataset='/errors')
  save_chi2:   write(search.cost.reshape(stack[0].shape), $output, dataset='/chi2')
  save_status: write(status.reshape(stack[0].shape), $output, dataset='/status')
