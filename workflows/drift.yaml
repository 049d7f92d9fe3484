millrace: 1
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
  frames:  {type: read, path: $stack, dataset: $dataset}
  height:  size(frames, 1)
  width:   size(frames, 2)
  x:       {type: linspace, start: 0, stop: width, count: width, endpoint: false}
  ys:      {type: linspace, start: 0, stop: height, count: height, endpoint: false}
  y:       {type: reshape, in: ys, shape: [-1, 1]}

  # Fading the edges keeps them from matching each other.
  finite:  where(isfinite(frames), f32(frames), 0)
  level:   {type: reduce, in: finite, op: mean, axis: [1, 2], keepdims: true}
  fade:    sin(pi * (y + 0.5) / height) * sin(pi * (x + 0.5) / width)
  spectra: {type: fft, in: "where(isfinite(frames), finite - level, 0) * fade", axes: [1, 2]}
  fixed:   {type: take, in: spectra, indices: $reference}

  # Only the phases count. Weighted by a Gaussian, they give a Gaussian peak at the drift.
  phase:     angle(spectra) - angle(fixed)
  frequency: hypot(min(y, height - y) / height, min(x, width - x) / width)
  weight:    exp(-2 * (pi * $blur * frequency) ** 2)
  inverse:   {type: fft, in: "complex(cos(phase), sin(phase)) * weight", axes: [1, 2], inverse: true}
  match:     real(inverse)

  # The peak's highest pixel, and then the centroid of its upper part.
  top:     {type: reduce, in: match, op: max, axis: [1, 2], keepdims: true}
  place:   {type: reduce, in: match, op: argmax, axis: [1, 2], keepdims: true}
  top_y:   (place // width + height // 2) % height - height // 2
  top_x:   (place + width // 2) % width - width // 2
  dy:      (y - top_y + height // 2) % height - height // 2
  dx:      (x - top_x + width // 2) % width - width // 2
  peak:    where(hypot(dy, dx) <= 3 * $blur, max(match / top - 0.2, 0), 0)
  mass:    {type: reduce, in: peak, op: sum, axis: [1, 2], keepdims: true}
  sum_y:   {type: reduce, in: peak * dy, op: sum, axis: [1, 2], keepdims: true}
  sum_x:   {type: reduce, in: peak * dx, op: sum, axis: [1, 2], keepdims: true}
  pairs:   {type: concat, in: [top_y + sum_y / mass, top_x + sum_x / mass], axis: 2}
  drift:   {type: reshape, in: pairs, shape: [-1, 2]}

  aligned:    {type: shift, in: frames, shift: -drift, order: 1, mode: nearest}
  save:       {type: write, in: aligned, path: $output}
  save_drift: {type: write, in: drift, path: $table, columns: [down, right]}
  before:     {type: reduce, in: frames, op: mean, axis: 0}
  after:      {type: reduce, in: aligned, op: mean, axis: 0}
  both:       {type: concat, in: [before, after], axis: 1}
  show:       {type: write, in: both, path: $preview}
