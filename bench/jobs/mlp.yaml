description: Trains a classifier with one hidden layer, by gradient descent with momentum.
params: {folder: , steps: }
units:
  samples: {type: read, path: $folder/samples.npy}
  answers: {type: read, path: $folder/answers.npy}
  first:   {type: read, path: $folder/first.npy}
  second:  {type: read, path: $folder/second.npy}
  hiddens: {type: full, shape: ["size(first, 1)"], value: 0}
  classes: {type: full, shape: ["size(second, 1)"], value: 0}
  train:
    type: loop
    count: $steps
    counter: batch
    carry:
      a:          {start: first, next: a - 0.03 * a_move}
      b:          {start: second, next: b - 0.03 * b_move}
      a_bias:     {start: hiddens, next: a_bias - 0.03 * a_bias_move}
      b_bias:     {start: classes, next: b_bias - 0.03 * b_bias_move}
      a_was:      {start: 0 * first, next: a_move}
      b_was:      {start: 0 * second, next: b_move}
      a_bias_was: {start: hiddens, next: a_bias_move}
      b_bias_was: {start: classes, next: b_bias_move}
    units:
      input:       {type: take, in: samples, indices: batch}
      answer:      {type: take, in: answers, indices: batch}
      inner:       {type: matmul, a: input, b: a}
      hidden:      tanh(inner + a_bias)
      outer:       {type: matmul, a: hidden, b: b}
      score:       outer + b_bias
      best:        {type: reduce, in: score, op: max, axis: -1, keepdims: true}
      weight:      exp(score - best)
      weights:     {type: reduce, in: weight, op: sum, axis: -1, keepdims: true}
      miss:        (weight / weights - answer) / size(answer, 0)
      b_turned:    {type: transpose, in: b}
      passed_back: {type: matmul, a: miss, b: b_turned}
      blame:       passed_back * (1 - hidden ** 2)
      inputs:      {type: transpose, in: input}
      activity:    {type: transpose, in: hidden}
      a_slope:     {type: matmul, a: inputs, b: blame}
      b_slope:     {type: matmul, a: activity, b: miss}
      blames:      {type: reduce, in: blame, op: sum, axis: 0}
      misses:      {type: reduce, in: miss, op: sum, axis: 0}
      a_move:      0.9 * a_was + a_slope
      b_move:      0.9 * b_was + b_slope
      a_bias_move: 0.9 * a_bias_was + blames
      b_bias_move: 0.9 * b_bias_was + misses
  save: {type: write, in: train.b, path: $folder/result.npy}
