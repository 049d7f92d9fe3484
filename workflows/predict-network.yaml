millrace: 1
description: >
  Classify images with the weights that train-network saved. It writes each image's class, and the
  probability that the network gives it.
params:
  images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz # One image for each index of the first axis, from 0 to 255.
  labels: ""              # The true classes, to print the accuracy.
  weights: network.h5     # From train-network.
  output: predictions.csv # A row for each image.
units:
  images: {type: read, path: $images}
  w1:     {type: read, path: $weights, dataset: /w1}
  b1:     {type: read, path: $weights, dataset: /b1}
  w2:     {type: read, path: $weights, dataset: /w2}
  b2:     {type: read, path: $weights, dataset: /b2}
  net:    {type: workflow, path: parts/dense.yaml, with: {images: images, w1: w1, b1: b1, w2: w2, b2: b2}}
  belief: {type: reduce, in: net.odds, op: max, axis: 1}
  table:  {type: transpose, in: "[f32(net.guess), belief]"}
  save:   {type: write, in: table, path: $output, columns: [class, probability]}

  labels:   {type: read, path: $labels}
  expected: {type: reshape, in: labels, shape: ["size(images, 0)"]}
  right:    {type: reduce, in: net.guess == expected, op: mean}
  score:    {type: select, by: $labels, cases: {"": -1}, otherwise: right}
  has_labels: {type: select, by: $labels, cases: {"": 0}, otherwise: 1}
  accuracy: {type: print, in: score, when: has_labels == 1}
