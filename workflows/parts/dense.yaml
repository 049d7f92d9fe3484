millrace: 1
description: Classify images with a dense network that has one hidden layer.
inputs: [images, w1, b1, w2, b2]
outputs: [odds, guess, hidden, pixels]
units:
  pixels: (f32(images) / 255 - 0.5).reshape(len(images), len(w1))
  hidden: max(pixels @ w1 + b1, 0)
  scores: hidden @ w2 + b2
  guess:  argmax(scores, axis=1)
  raised: exp(scores - max(scores, axis=1, keepdims=true))
  odds:   raised / sum(raised, axis=1, keepdims=true)
