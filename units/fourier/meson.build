sources += files(
  'butterflies.c',
  'convolve.c',
  'fft.c',
  'fourier.c',
  'in_place.c',
  'routes.c',
  'segment.c',
  'stockham.c',
)
unit_files += files('fftfreq.yaml', 'rfftfreq.yaml')
