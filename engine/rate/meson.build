sources += files(
  'choose.c',
)
