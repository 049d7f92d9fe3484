description: The frequency of each element of an `rfft`. As `numpy.fft.rfftfreq`.
attributes:
  n:   {kind: integer, range: 1.., help: The length of the real array.}
  d:   {kind: input, default: 1.0, help: As for `fftfreq`.}
  out: {kind: output, help: "`n // 2 + 1` frequencies, from zero up."}
units:
  out: arange($n // 2 + 1) / ($n * d)
