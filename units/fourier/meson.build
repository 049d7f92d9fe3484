sources += files(
  'fft.c',
  'fourier.c',
  'stockham.c',
)
