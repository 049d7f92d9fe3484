millrace: 1
description: >
  Classify images with a dense network that has one hidden layer. If w1 has the axes of a
  convolution's features and then the neurons, it takes such features, and does not scale them.
inputs: [images, w1, b1, w2, b2]
outputs: [odds, guess, hidden, pixels, scores]
units:
  matrix: w1.reshape(-1, size(w1, -1))
  pixels: where(w1.ndim > 2, f32(images), f32(images) / 255 - 0.5).reshape(len(images), len(matrix))
  hidden: max(pixels @ matrix + b1, 0)
  scores: hidden @ w2 + b2
  guess:  argmax(scores, axis=1)
  odds:   softmax(scores)
