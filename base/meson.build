sources += files(
  'array.c',
  'error.c',
  'types.c',
  'nearest.c',
)
