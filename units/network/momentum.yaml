description: >
  One step of descent with momentum. As `torch.optim.SGD`. Carry its two outputs in a loop, and start `push` at zero.
attributes:
  in:        {kind: input, help: The value to improve.}
  gradient:  {kind: input, help: The gradient of the loss with respect to `in`.}
  last_push: {kind: input, help: The `push` of the step before.}
  rate:      {kind: input, default: 0.001, help: The learning rate.}
  keep:      {kind: real, default: 0.9, range: 0..1, help: The share of one push that goes into the next.}
  out:       {kind: output, help: The next value.}
  push:      {kind: output, help: The running sum of the gradients.}
units:
  push: $keep * last_push + gradient
  out:  in - rate * push
