millrace: 1
resumes: f92e02b38d9b1222e0e17100b365ff5fd0c03754078aa787a634874f4815372d # Snapshots of release 0.1.0.
description: >
  Train a dense network to classify images, by default those of Fashion-MNIST (Zalando Research;
  Debian's package dataset-fashion-mnist). It prints the test accuracy after each epoch, and saves
  the weights for predict-network.
params:
  images: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz     # One image for each index of the first axis, from 0 to 255.
  labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz     # Each image's class, from 0.
  test_images: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz # Images that are only used to measure accuracy.
  test_labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz # Their classes.
  classes: 10         # The number of classes.
  width: 128          # The number of hidden neurons.
  epochs: 5           # The passes over all images, each in a new order.
  batch: 100          # The images in one step, or all if there are fewer.
  rate: 0.05          # The learning rate at the start. It falls evenly to zero.
  momentum: 0.9       # The share of one step that goes into the next.
  seed: 0             # For the first weights and the orders.
  weights: network.h5 # The HDF5 file for the weights.
units:
  images:      read($images)
  rows:        images.reshape(len(images), -1)
  answers:     read($labels).reshape(len(images))
  test_images: read($test_images)
  expected:    read($test_labels).reshape(len(test_images))

  first_w1: random([size(rows, 1), $width], normal, seed=1000 * $seed) * sqrt(2 / size(rows, 1))
  first_w2: random([$width, $classes], normal, seed=1000 * $seed + 1) * sqrt(1 / $width)
  batch:    min($batch, len(rows))
  # Any other label is put out of range, so that the run fails and does not learn another class.
  known:    where(answers >= 0 and answers == round(answers), i64(answers), $classes)

  trained:
    type: loop
    count: $epochs
    counter: epoch
    carry:
      w1: {start: first_w1, next: descent.v1}
      b1: {start: zeros($width), next: descent.c1}
      w2: {start: first_w2, next: descent.v2}
      b2: {start: zeros($classes), next: descent.c2}
    units:
      order: argsort(random(len(rows), seed=1000 * $seed + 2 + epoch))
      descent:
        type: loop
        count: len(rows) // batch
        counter: step
        carry:
          v1: {start: w1, next: v1 - pace * push_v1}
          c1: {start: b1, next: c1 - pace * push_c1}
          v2: {start: w2, next: v2 - pace * push_v2}
          c2: {start: b2, next: c2 - pace * push_c2}
          last_v1: {start: 0 * w1, next: push_v1}
          last_c1: {start: 0 * b1, next: push_c1}
          last_v2: {start: 0 * w2, next: push_v2}
          last_c2: {start: 0 * b2, next: push_c2}
        units:
          pace:  $rate * (1 - (epoch + step * batch / len(rows)) / $epochs)
          picks: order[step * batch + arange(batch)]
          net:   workflow('parts/dense.yaml', images=rows[picks], w1=v1, b1=c1, w2=v2, b2=c2)

          # The gradient of the mean cross-entropy, from the output backwards.
          error2:  (net.odds - eye($classes)[known[picks]]) / batch
          error1:  where(net.hidden > 0, error2 @ v2.T, 0)
          push_v1: $momentum * last_v1 + net.pixels.T @ error1
          push_c1: $momentum * last_c1 + sum(error1, axis=0)
          push_v2: $momentum * last_v2 + net.hidden.T @ error2
          push_c2: $momentum * last_c2 + sum(error2, axis=0)

      test: workflow('parts/dense.yaml', images=test_images,
                     w1=descent.v1, b1=descent.c1, w2=descent.v2, b2=descent.c2)
      accuracy: print(mean(test.guess == expected))

  save_w1: write(trained.w1, $weights, dataset='/w1')
  save_b1: write(trained.b1, $weights, dataset='/b1')
  save_w2: write(trained.w2, $weights, dataset='/w2')
  save_b2: write(trained.b2, $weights, dataset='/b2')
