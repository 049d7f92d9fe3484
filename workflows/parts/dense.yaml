millrace: 1
description: Classify images with a dense network that has one hidden layer.
inputs: [images, w1, b1, w2, b2]
outputs: [odds, guess, hidden, pixels]
units:
  pixels: {type: reshape, in: f32(images) / 255 - 0.5, shape: ["size(images, 0)", "size(w1, 0)"]}
  first:  {type: matmul, a: pixels, b: w1}
  hidden: max(first + b1, 0)
  second: {type: matmul, a: hidden, b: w2}
  scores: second + b2
  guess:  {type: reduce, in: scores, op: argmax, axis: 1}

  top:    {type: reduce, in: scores, op: max, axis: 1, keepdims: true}
  raised: exp(scores - top)
  total:  {type: reduce, in: raised, op: sum, axis: 1, keepdims: true}
  odds:   raised / total
