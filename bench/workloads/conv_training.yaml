description: Trains a classifier with two layers of convolution and pooling.
params: {folder: , steps: }
units:
  samples: read('$folder/samples.npy')
  answers: read('$folder/answers.npy')
  first:   read('$folder/first.npy')
  second:  read('$folder/second.npy')
  third:   read('$folder/third.npy')
  train:
    type: loop
    count: $steps
    counter: batch
    carry:
      a:     {start: first, next: a_step}
      b:     {start: second, next: b_step}
      c:     {start: third, next: c_step}
      a_was: {start: 0 * first, next: a_step.push}
      b_was: {start: 0 * second, next: b_step.push}
      c_was: {start: 0 * third, next: c_step.push}
    units:
      edges:  max_pool(max(conv(samples[batch], a, padding=1), 0), 2)
      shapes: max_pool(max(conv(edges, b, padding=1), 0), 2)
      scores: shapes.reshape(len(shapes), -1) @ c
      loss:   -sum(answers[batch] * log_softmax(scores)) / len(scores)
      a_step: momentum(a, grad(loss, a), a_was, 0.003)
      b_step: momentum(b, grad(loss, b), b_was, 0.003)
      c_step: momentum(c, grad(loss, c), c_was, 0.003)
  save: write(train.a, '$folder/result.npy')
