sources += files(
  'instance.c',
)
