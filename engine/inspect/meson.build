sources += files(
  'describe.c',
  'drawing.c',
  'dump.c',
  'fusion.c',
)
