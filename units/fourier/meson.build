sources += files(
  'fft.c',
  'fourier.c',
  'segment.c',
  'stockham.c',
)
