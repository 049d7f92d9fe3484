description: Turns scores into shares that add up to 1. As `scipy.special.softmax`, but along the last axis by default.
attributes:
  in:   {kind: input, help: The scores.}
  axis: {kind: integers, default: -1, help: One axis or a list.}
  out:  {kind: output, help: In the input's float type.}
units:
  # The result does not depend on the shift, so its gradient need not be worked out.
  raised: exp(in - stop_gradient(max(in, axis=$axis, keepdims=true)))
  out:    raised / sum(raised, $axis, keepdims=true)
