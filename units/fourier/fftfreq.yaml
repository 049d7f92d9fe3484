description: The frequency of each element of a transform. As `numpy.fft.fftfreq`.
attributes:
  n:   {kind: integer, range: 1.., help: The transform's length.}
  d:   {kind: input, default: 1.0, help: "From one sample to the next. With `f64(d)`, the result is `f64` too."}
  out: {kind: output, help: "In cycles for each unit of `d`: from zero up, and then the negative ones."}
units:
  out: ((arange($n) + $n // 2) % $n - $n // 2) / ($n * d)
