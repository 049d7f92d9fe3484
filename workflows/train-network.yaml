millrace: 1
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
  images:      {type: read, path: $images}
  labels:      {type: read, path: $labels}
  test_images: {type: read, path: $test_images}
  test_labels: {type: read, path: $test_labels}
  rows:        {type: reshape, in: images, shape: ["size(images, 0)", -1]}
  answers:     {type: reshape, in: labels, shape: ["size(images, 0)"]}
  expected:    {type: reshape, in: test_labels, shape: ["size(test_images, 0)"]}

  noise1: {type: random, shape: ["size(rows, 1)", $width], distribution: normal, seed: 1000 * $seed}
  noise2: {type: random, shape: [$width, $classes], distribution: normal, seed: 1000 * $seed + 1}
  zeros1: {type: full, shape: [$width], value: 0}
  zeros2: {type: full, shape: [$classes], value: 0}
  batch:  min($batch, size(rows, 0))
  places: {type: linspace, start: 0, stop: batch, count: batch, endpoint: false, dtype: i64}
  names:  {type: linspace, start: 0, stop: $classes, count: $classes, endpoint: false, dtype: i64}
  codes:  {type: reshape, in: names, shape: [-1, 1]}
  # Any other label is put out of range, so that the run fails and does not learn another class.
  known:  where(answers >= 0 and answers == round(answers), i64(answers), $classes)
  targets: f32(codes == names) # Row c is what the network should say for class c.

  trained:
    type: loop
    count: $epochs
    counter: epoch
    carry:
      w1: {start: "noise1 * sqrt(2 / size(rows, 1))", next: descent.v1}
      b1: {start: zeros1, next: descent.c1}
      w2: {start: noise2 * sqrt(1 / $width), next: descent.v2}
      b2: {start: zeros2, next: descent.c2}
    units:
      keys:  {type: random, shape: ["size(rows, 0)"], seed: 1000 * $seed + 2 + epoch}
      order: {type: argsort, in: keys}
      descent:
        type: loop
        count: size(rows, 0) // batch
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
          pace:   $rate * (1 - (epoch + step * batch / size(rows, 0)) / $epochs)
          picks:  {type: take, in: order, indices: step * batch + places}
          shown:  {type: take, in: rows, indices: picks}
          answer: {type: take, in: known, indices: picks}
          target: {type: take, in: targets, indices: answer}
          net:    {type: workflow, path: parts/dense.yaml,
                   with: {images: shown, w1: v1, b1: c1, w2: v2, b2: c2}}

          # The gradient of the mean cross-entropy, from the output backwards.
          error2:   (net.odds - target) / batch
          v2_t:     {type: transpose, in: v2}
          back:     {type: matmul, a: error2, b: v2_t}
          error1:   where(net.hidden > 0, back, 0)
          pixels_t: {type: transpose, in: net.pixels}
          hidden_t: {type: transpose, in: net.hidden}
          slope_v1: {type: matmul, a: pixels_t, b: error1}
          slope_v2: {type: matmul, a: hidden_t, b: error2}
          slope_c1: {type: reduce, in: error1, op: sum, axis: 0}
          slope_c2: {type: reduce, in: error2, op: sum, axis: 0}
          push_v1:  $momentum * last_v1 + slope_v1
          push_c1:  $momentum * last_c1 + slope_c1
          push_v2:  $momentum * last_v2 + slope_v2
          push_c2:  $momentum * last_c2 + slope_c2

      test:
        type: workflow
        path: parts/dense.yaml
        with: {images: test_images, w1: descent.v1, b1: descent.c1, w2: descent.v2, b2: descent.c2}
      right:    {type: reduce, in: test.guess == expected, op: mean}
      accuracy: {type: print, in: right}

  save_w1: {type: write, in: trained.w1, path: $weights, dataset: /w1}
  save_b1: {type: write, in: trained.b1, path: $weights, dataset: /b1}
  save_w2: {type: write, in: trained.w2, path: $weights, dataset: /w2}
  save_b2: {type: write, in: trained.b2, path: $weights, dataset: /b2}
