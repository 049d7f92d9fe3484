sources += files(
  'array.c',
  'error.c',
  'folders.c',
  'types.c',
  'nearest.c',
)
