description: The mean of the elements that are not NaN. As `numpy.nanmean`.
attributes:
  in:       {kind: input, help: The array.}
  axis:     {kind: integers, optional: true, help: One axis or a list. All of them if left out.}
  keepdims: {kind: flag, default: false, help: "Keep those axes, with extent 1."}
  out:      {kind: output, help: In the input's float type.}
units:
  out: nansum(in, $axis, $keepdims) / sum(not isnan(in), $axis, keepdims=$keepdims)
