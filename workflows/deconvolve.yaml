millrace: 1
description: >
  Sharpen a volume or a picture whose blur is known, by Richardson and Lucy's method. It is
  scikit-image's richardson_lucy with clip=False. Values that are negative or not finite count as 0.
params:
  image:                    # The blurred data: a file, folder or glob, such as [planes, rows, columns].
  psf:                      # The picture of a point, centred, with the same spacing and at any scale.
  dataset: ""               # The image's dataset, in an HDF5 file that has several.
  background: 0             # The level without light, which is taken off the image first.
  iterations: 50            # More give a sharper and a noisier result.
  output: deconvolved.tif   # The result, as floats.
  preview: preview.png      # The brightest of all planes: before on the left, after on the right.
units:
  raw:      f32(read($image, dataset=$dataset)) - $background
  seen:     where(isfinite(raw), max(raw, 0), 0)
  point:    max(f32(read($psf)), 0)
  spread:   point / sum(point)
  mirrored: reshape(ravel(spread)[::-1], spread.shape)
  improve:
    type: loop
    count: $iterations
    carry:
      guess: {start: "full(seen.shape, 0.5)", next: better}
    units:
      # Rounding in the transforms can leave a dark place slightly below zero.
      blurred: convolve(guess, spread, same)
      ratio:   where(blurred > 1e-12, seen / blurred, 0)
      better:  guess * max(convolve(ratio, mirrored, same), 0)
  save: write(improve.guess, $output)
  both: concatenate([seen, improve.guess], axis=-1)
  show: write(max(reshape(both, -1, size(both, -2), size(both, -1)), axis=0), $preview)
