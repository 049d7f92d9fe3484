description: The sum of the elements that are not NaN. As `numpy.nansum`.
attributes:
  in:       {kind: input, help: The array.}
  axis:     {kind: integers, optional: true, help: One axis or a list. All of them if left out.}
  keepdims: {kind: flag, default: false, help: "Keep those axes, with extent 1."}
  out:      {kind: output, help: The sums.}
units:
  out: sum(where(isnan(in), 0, in), $axis, keepdims=$keepdims)
