millrace: 1
description: A model for `fit`. Its parameters are a height, a decay time and a floor.
inputs: [x, p]
outputs: {y: "p[0] * exp(-x / p[1]) + p[2]"}
units: {}
