millrace: 1
description: A model for `fit`. Its parameters are a Gaussian's height, centre and sigma, and a floor.
inputs: [x, p]
outputs: [y]
units:
  # A negative sigma would fit as well. A step that gives NaN is taken back.
  y: where(p[2] > 0, p[0] * exp(-0.5 * ((x - p[1]) / p[2]) ** 2) + p[3], nan)
