sources += files(
  'common.c',
  'correlate.c',
  'window.c',
)
