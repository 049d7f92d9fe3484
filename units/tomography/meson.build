sources += files(
  'backproject.c',
  'geometry.c',
  'phantom.c',
  'project.c',
  'ramp_filter.c',
)
