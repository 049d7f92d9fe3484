sources += files(
  'array.c',
  'error.c',
  'types.c',
)
