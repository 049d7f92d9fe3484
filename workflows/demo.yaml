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
  phantom: phantom([$size, $size])
  theta:   linspace(0, pi, $angles, endpoint=false)

  # About a third of the photons pass the thickest part. Their count varies by its square root.
  attenuation: 4 / $size
  expected:    $photons * exp(-attenuation * project(phantom, theta))
  counts:      max(expected + sqrt(expected) * random(expected.shape, normal), 1)
  slice:       fbp(-log(counts / $photons) / attenuation, theta, window=shepp-logan)

  # The corners are not seen from every angle.
  x:     linspace(-1, 1, $size, endpoint=false)
  seen:  where(hypot(x, x[:, None]) < 1, slice, 0)
  error: print(sqrt(mean((seen - phantom) ** 2)))
  show:  write(u8(concat([phantom, seen], axis=1) * 510), $output)
