sources += files(
  'common.c',
  'correlate.c',
  'window.c',
  'network.c',
  'median.c',
  'extremes.c',
  'bin.c',
)
