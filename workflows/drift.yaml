millrace: 1
resumes: 79657dd795be1b016af8c6c1e68ea03674ff978fbf5dc92ec7ebb8a1d68f29c0 # Snapshots of release 0.1.0.
description: >
  Correct the drift of a stack of images by phase correlation, to a fraction of a pixel.
  Each frame is moved onto a reference frame. It may have drifted by up to about a quarter of its side.
params:
  stack:               # The frames: a file, folder or glob that gives [frames, rows, columns].
  dataset: ""          # The dataset, in an HDF5 file that has several.
  reference: 0         # The frame that stays where it is.
  blur: 1.5            # The width of the correlation's peak, in pixels. More stands more noise.
  output: aligned.tif  # The corrected stack, as floats.
  table: drift.csv     # How far each frame had drifted, in pixels down and to the right.
  preview: preview.png # A picture of the mean frame: before on the left, after on the right.
units:
  frames: read($stack, dataset=$dataset)
  height: size(frames, 1)
  width:  size(frames, 2)
  x:      arange(width, dtype=f32)
  y:      arange(height, dtype=f32)[:, None]

  # Fading the edges keeps them from matching each other.
  finite:  where(isfinite(frames), f32(frames), 0)
  fade:    sin(pi * (y + 0.5) / height) * sin(pi * (x + 0.5) / width)
  spectra: fft2(where(isfinite(frames), finite - mean(finite, (1, 2), keepdims=true), 0) * fade)

  # Only the phases count. Weighted by a Gaussian, they give a Gaussian peak at the drift.
  phase:     angle(spectra) - angle(spectra[$reference])
  frequency: hypot(min(y, height - y) / height, min(x, width - x) / width)
  match:     real(ifft2(complex(cos(phase), sin(phase)) * exp(-2 * (pi * $blur * frequency) ** 2)))

  # The peak's highest pixel, and then the centroid of its upper part.
  top:   match.max((1, 2), keepdims=true)
  place: match.argmax((1, 2), keepdims=true)
  top_y: (place // width + height // 2) % height - height // 2
  top_x: (place + width // 2) % width - width // 2
  dy:    (y - top_y + height // 2) % height - height // 2
  dx:    (x - top_x + width // 2) % width - width // 2
  peak:  where(hypot(dy, dx) <= 3 * $blur, max(match / top - 0.2, 0), 0)
  mass:  sum(peak, (1, 2), keepdims=true)
  down:  top_y + sum(peak * dy, (1, 2), keepdims=true) / mass
  right: top_x + sum(peak * dx, (1, 2), keepdims=true) / mass
  drift: concat([down, right], axis=2)[:, 0]

  aligned:    shift(frames, -drift, order=1, mode=nearest)
  save:       write(aligned, $output)
  save_drift: write(drift, $table, columns=[down, right])
  show:       write(concat([mean(frames, 0), mean(aligned, 0)], axis=1), $preview)
