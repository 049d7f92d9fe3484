sources += files(
  'body.c',
  'loops.c',
  'maps.c',
  'scans.c',
  'sweep.c',
  'views.c',
)
