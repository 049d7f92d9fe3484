sources += files(
  'context.c',
)
