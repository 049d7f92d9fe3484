millrace: 1
description: >
  Recover the phase of an object of one material from its holograms at one or more distances. It
  descends the misfit of Fresnel propagation, so the object need not be weak or smooth, as it must
  be for Paganin's filter. It prints the misfit that is left, as a share of the beam's amplitude.
params:
  holograms:          # Aligned intensities, 1 in the open beam: [distances, rows, columns].
  dataset: ""         # The dataset, in an HDF5 file that has several.
  distances:          # From the object to the detector, in metres: a number or a list.
  pixel_size: 1e-6    # A pixel's side, in metres.
  energy: 20          # The photon energy, in keV.
  delta_beta: 500     # The material's delta / beta.
  smoothing: 1e-4     # The weight of the phase's squared slope beside the misfit. Raise it for noise.
  steps: 200          # Of descent.
  output: phase.tif   # The phase that the object adds, in radians. It is negative in matter.
units:
  given:   f32(read($holograms, dataset=$dataset))
  stack:   given.reshape(-1, size(given, -2), size(given, -1))
  away:    require(ravel($distances), ravel($distances).size == len(stack), 'each hologram needs a distance')
  used:    isfinite(stack)
  seen:    where(used, sqrt(max(stack, 0)), 0)
  rows:    size(stack, 1)
  columns: size(stack, 2)

  # The field goes on beyond the picture, so that light which leaves one side does not enter the other.
  tall:     (rows + rows // 2 + 63) // 64 * 64
  wide:     (columns + columns // 2 + 63) // 64 * 64
  top:      (tall - rows) // 2
  left:     (wide - columns) // 2
  squared:  fftfreq(tall)[:, None] ** 2 + fftfreq(wide) ** 2
  chirp:    pi * 1.23984198e-9 / $energy / $pixel_size ** 2 * away[:, None, None] * squared
  # A bound on how much a hologram shows of each frequency. To divide by it evens out their paces.
  strength: sum(min(chirp + 1 / $delta_beta, 1) ** 2, axis=0) + 4 * pi ** 2 * $smoothing * squared + 1e-3

  descent:
    type: loop
    count: $steps
    # A step that goes uphill is taken back, and the next is half as long.
    carry:
      phase: {start: "zeros([tall, wide])", next: "where(gains, step, best)"}
      best:  {start: "zeros([tall, wide])", next: "where(gains, phase, best)"}
      last:  {start: "zeros([tall, wide])", next: "where(gains, step.push, 0)"}
      least: {start: inf, next: "where(gains, loss, least)"}
      rate:  {start: 0.1, next: "where(gains, min(1.05 * rate, 0.5), 0.5 * rate)"}
    units:
      exit:  exp(complex(phase / $delta_beta, phase))
      wave:  ifft2(fft2(exit) * exp(complex(0, -chirp)))[:, top:top + rows, left:left + columns]
      off:   where(used, abs(wave) - seen, 0)
      rough: sum(diff(phase, axis=0) ** 2) + sum(diff(phase, axis=1) ** 2)
      loss:  (sum(off * off) + $smoothing * rough) / 2
      gains: loss <= least
      step:  momentum(phase, real(ifft2(fft2(grad(loss, phase)) / strength)), last, rate, 0.9)

  misfit: print(sqrt(2 * descent.least / sum(used)))
  save:   write(descent.best[top:top + rows, left:left + columns], $output)
