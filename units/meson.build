sources += files(
  'builtin.c',
)
