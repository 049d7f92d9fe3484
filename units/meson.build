sources += files(
  'builtin.c',
)
subdir('algebra')
