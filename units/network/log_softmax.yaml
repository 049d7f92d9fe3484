description: The logarithm of `softmax`, which stays finite. As `scipy.special.log_softmax`, but along the last axis by default.
attributes:
  in:   {kind: input, help: The scores.}
  axis: {kind: integers, default: -1, help: One axis or a list.}
  out:  {kind: output, help: In the input's float type.}
units:
  # The result does not depend on the shift, so its gradient need not be worked out.
  shifted: in - stop_gradient(max(in, axis=$axis, keepdims=true))
  out:     shifted - log(sum(exp(shifted), $axis, keepdims=true))
