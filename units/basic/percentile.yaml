description: Quantiles, given in hundredths. As `numpy.percentile`.
attributes:
  in:   {kind: input, help: The array.}
  q:    {kind: reals, range: 0..100, help: "One percentile, or a list, which adds a first axis."}
  axis: {kind: integers, optional: true, help: One axis or a list. All of them if left out.}
  out:  {kind: output, help: In the input's float type.}
units:
  out: quantile(in, $q / 100, $axis)
