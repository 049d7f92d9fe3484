millrace: 1
resumes: f92e02b38d9b1222e0e17100b365ff5fd0c03754078aa787a634874f4815372d # Snapshots of release 0.1.0.
description: >
  Train a dense or a convolutional network to classify images, by default those of Fashion-MNIST
  (Zalando Research; Debian's package dataset-fashion-mnist). It prints the test loss and accuracy
  after each epoch, and saves the weights for predict-network.
params:
  images: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz     # One image for each index of the first axis, from 0 to 255.
  labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz     # Each image's class, from 0.
  test_images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz # Images that are only used to measure accuracy.
  test_labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz # Their classes.
  classes: 10         # The number of classes.
  filters: ""         # The number of 3 x 3 filters in a convolution layer. Empty for no such layer.
  width: 128          # The number of hidden neurons.
  epochs: 5           # The passes over all images, each in a new order.
  batch: 100          # The images in one step, or all if there are fewer.
  rate: 0.05          # The learning rate at the start. It falls evenly to zero.
  momentum: 0.9       # The share of one step that goes into the next.
  seed: 0             # For the first weights and the orders.
  weights: network.h5 # The HDF5 file for the weights.
units:
  images:      read($images)
  answers:     read($labels).reshape(len(images))
  test_images: read($test_images)
  expected:    read($test_labels).reshape(len(test_images))

  filters:  select($filters, ''=0, otherwise=$filters)
  colours:  select($filters, ''=1, otherwise=images[0, 0, 0].size)
  first_w0: random([filters, colours, 3, 3], normal, seed=1000 * $seed + 999) * sqrt(2 / 9 / colours)
  seen:     workflow('parts/convolution.yaml', images=images[:1], w0=first_w0, b0=zeros(filters),
                     when=filters > 0)
  noise:    random([seen.size, $width], normal, seed=1000 * $seed) * sqrt(2 / seen.size)
  first_w1: reshape(noise, [filters, size(seen, 2), size(seen, 3), $width], when=filters > 0)
  first_w2: random([$width, $classes], normal, seed=1000 * $seed + 1) * sqrt(1 / $width)
  batch:    min($batch, len(images))
  # Any other label is put out of range, so that the run fails and does not learn another class.
  known:    where(answers >= 0 and answers == round(answers), i64(answers), $classes)

  trained:
    type: loop
    count: $epochs
    counter: epoch
    carry:
      w0: {start: first_w0, next: descent.v0}
      b0: {start: zeros(filters), next: descent.c0}
      w1: {start: first_w1, next: descent.v1}
      b1: {start: zeros($width), next: descent.c1}
      w2: {start: first_w2, next: descent.v2}
      b2: {start: zeros($classes), next: descent.c2}
    units:
      order: argsort(random(len(images), seed=1000 * $seed + 2 + epoch))
      descent:
        type: loop
        count: len(images) // batch
        counter: step
        carry:
          v0: {start: w0, next: next_v0}
          c0: {start: b0, next: next_c0}
          v1: {start: w1, next: next_v1}
          c1: {start: b1, next: next_c1}
          v2: {start: w2, next: next_v2}
          c2: {start: b2, next: next_c2}
          last_v0: {start: 0 * w0, next: next_v0.push}
          last_c0: {start: 0 * b0, next: next_c0.push}
          last_v1: {start: 0 * w1, next: next_v1.push}
          last_c1: {start: 0 * b1, next: next_c1.push}
          last_v2: {start: 0 * w2, next: next_v2.push}
          last_c2: {start: 0 * b2, next: next_c2.push}
        units:
          pace:     $rate * (1 - (epoch + step * batch / len(images)) / $epochs)
          picks:    order[step * batch + arange(batch)]
          features: workflow('parts/convolution.yaml', images=images[picks], w0=v0, b0=c0,
                             when=filters > 0)
          net:      workflow('parts/dense.yaml', images=features, w1=v1, b1=c1, w2=v2, b2=c2)
          entropy:  -sum(eye($classes)[known[picks]] * log_softmax(net.scores)) / batch

          next_v0: momentum(v0, grad(entropy, v0), last_v0, pace, $momentum)
          next_c0: momentum(c0, grad(entropy, c0), last_c0, pace, $momentum)
          next_v1: momentum(v1, grad(entropy, v1), last_v1, pace, $momentum)
          next_c1: momentum(c1, grad(entropy, c1), last_c1, pace, $momentum)
          next_v2: momentum(v2, grad(entropy, v2), last_v2, pace, $momentum)
          next_c2: momentum(c2, grad(entropy, c2), last_c2, pace, $momentum)

      found:    workflow('parts/convolution.yaml', images=test_images, w0=descent.v0, b0=descent.c0,
                         when=filters > 0)
      test:     workflow('parts/dense.yaml', images=found,
                         w1=descent.v1, b1=descent.c1, w2=descent.v2, b2=descent.c2)
      right:    expected[:, None] == arange($classes)
      loss:     print(-sum(where(right, log_softmax(test.scores), 0)) / len(expected))
      accuracy: print(mean(test.guess == expected), after=[loss])

  save_w0: write(trained.w0, $weights, dataset='/w0', when=filters > 0)
  save_b0: write(trained.b0, $weights, dataset='/b0', when=filters > 0)
  save_w1: write(trained.w1, $weights, dataset='/w1')
  save_b1: write(trained.b1, $weights, dataset='/b1')
  save_w2: write(trained.w2, $weights, dataset='/w2')
  save_b2: write(trained.b2, $weights, dataset='/b2')
