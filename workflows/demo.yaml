millrace: 1
description: >
  Simulate a CT scan of a phantom and reconstruct it, with no data needed.
  It prints the root-mean-square error, where the phantom runs from 0 to 1, and draws the phantom
  beside its reconstruction.
params:
  size: 512         # The phantom's side, in pixels.
  angles: 720       # The number of projections, over half a turn.
  photons: 100000   # The photons that fall on a detector pixel. Fewer give more noise.
  output: demo.png  # The picture.
units:
  phantom:  {type: phantom, shape: [$size, $size]}
  theta:    {type: linspace, start: 0, stop: pi, count: $angles, endpoint: false}
  paths:    {type: project, in: phantom, angles: theta}

  # About a third of the photons pass the thickest part. Their count varies by its square root.
  attenuation: 4 / $size
  expected: $photons * exp(-attenuation * paths)
  noise:    {type: random, shape: [$angles, $size], distribution: normal}
  counts:   max(expected + sqrt(expected) * noise, 1)

  slice:    {type: fbp, in: -log(counts / $photons) / attenuation, angles: theta, window: shepp-logan}

  # The corners are not seen from every angle.
  x:        {type: linspace, start: -1, stop: 1, count: $size, endpoint: false}
  y:        {type: reshape, in: x, shape: [-1, 1]}
  seen:     where(hypot(x, y) < 1, slice, 0)
  squares:  {type: reduce, in: (seen - phantom) ** 2, op: mean}
  error:    {type: print, in: sqrt(squares)}
  both:     {type: concat, in: [phantom, seen], axis: 1}
  show:     {type: write, in: u8(both * 510), path: $output}
