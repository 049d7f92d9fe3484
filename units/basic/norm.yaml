description: The square root of the sum of squared magnitudes. As `numpy.linalg.norm` without `ord`.
attributes:
  in:       {kind: input, help: The array.}
  axis:     {kind: integers, optional: true, help: One axis or a list. All of them if left out.}
  keepdims: {kind: flag, default: false, help: "Keep those axes, with extent 1."}
  out:      {kind: output, help: In the input's float type.}
units:
  out: sqrt(sum(abs(in) ** 2, $axis, keepdims=$keepdims))
