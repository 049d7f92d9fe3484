millrace: 1
resumes: 5a6bbd8db0f74f7df498fcfb872ab28f674d0243ba3601f5c25e3982bdc5a8a1 # Snapshots of release 0.1.0.
description: >
  Classify images with the weights that train-network saved. It writes each image's class, and the
  probability that the network gives it.
params:
  images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz # One image for each index of the first axis, from 0 to 255.
  labels: ""              # The true classes, to print the accuracy.
  weights: network.h5     # From train-network.
  output: predictions.csv # A row for each image.
units:
  images: read($images)
  w1:     read($weights, dataset='/w1')
  found:  workflow('parts/convolution.yaml', images=images, when=w1.ndim > 2,
                   w0=read($weights, dataset='/w0'), b0=read($weights, dataset='/b0'))
  net: workflow('parts/dense.yaml', images=found, w1=w1, b1=read($weights, dataset='/b1'),
                w2=read($weights, dataset='/w2'), b2=read($weights, dataset='/b2'))
  save: write([f32(net.guess), max(net.odds, axis=1)].T, $output, columns=[class, probability])

  right:    mean(net.guess == read($labels).reshape(len(images)))
  accuracy: print(select($labels, ''=-1, otherwise=right), when=select($labels, ''=false, otherwise=true))
