description: >
  One step of Adam (Kingma and Ba 2015). As `torch.optim.Adam`. Carry its three outputs in a loop, and start `mean` and `square` at zero.
attributes:
  in:          {kind: input, help: The value to improve.}
  gradient:    {kind: input, help: The gradient of the loss with respect to `in`.}
  last_mean:   {kind: input, help: The `mean` of the step before.}
  last_square: {kind: input, help: The `square` of the step before.}
  step:        {kind: input, help: "The number of this step, from 0."}
  rate:        {kind: input, default: 0.001, help: The learning rate.}
  beta1:       {kind: real, default: 0.9, range: 0..1, help: How much of the mean each step keeps.}
  beta2:       {kind: real, default: 0.999, range: 0..1, help: The same for the mean square.}
  eps:         {kind: real, default: 1e-8, range: 0.., help: Keeps the divisor above zero.}
  out:         {kind: output, help: The next value.}
  mean:        {kind: output, help: The running mean of the gradient.}
  square:      {kind: output, help: The running mean of the gradient's square.}
units:
  mean:   $beta1 * last_mean + (1 - $beta1) * gradient
  square: $beta2 * last_square + (1 - $beta2) * gradient * gradient
  # In the gradient's type. 1 - beta ** done would lose most of its digits in the first steps.
  done:   zeros_like(gradient.ravel()[0]) + step + 1
  pace:   rate / -expm1(done * log($beta1))
  spread: sqrt(-expm1(done * log($beta2)))
  out:    in - pace * mean / (sqrt(square) / spread + $eps)
