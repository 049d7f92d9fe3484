sources += files(
  'staging.c',
)
