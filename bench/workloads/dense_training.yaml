description: Trains the classifier of jobs/mlp.yaml, with grad in place of its backward pass.
params: {folder: , steps: }
units:
  samples: read('$folder/samples.npy')
  answers: read('$folder/answers.npy')
  first:   read('$folder/first.npy')
  second:  read('$folder/second.npy')
  train:
    type: loop
    count: $steps
    counter: batch
    carry:
      a:          {start: first, next: a_step}
      b:          {start: second, next: b_step}
      a_bias:     {start: "zeros(size(first, 1))", next: a_bias_step}
      b_bias:     {start: "zeros(size(second, 1))", next: b_bias_step}
      a_was:      {start: 0 * first, next: a_step.push}
      b_was:      {start: 0 * second, next: b_step.push}
      a_bias_was: {start: "zeros(size(first, 1))", next: a_bias_step.push}
      b_bias_was: {start: "zeros(size(second, 1))", next: b_bias_step.push}
    units:
      scores:      tanh(samples[batch] @ a + a_bias) @ b + b_bias
      loss:        -sum(answers[batch] * log_softmax(scores)) / len(scores)
      a_step:      momentum(a, grad(loss, a), a_was, 0.003)
      b_step:      momentum(b, grad(loss, b), b_was, 0.003)
      a_bias_step: momentum(a_bias, grad(loss, a_bias), a_bias_was, 0.003)
      b_bias_step: momentum(b_bias, grad(loss, b_bias), b_bias_was, 0.003)
  save: write(train.b, '$folder/result.npy')
