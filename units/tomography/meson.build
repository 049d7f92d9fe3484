sources += files(
  'backproject.c',
  'find_centre.c',
  'geometry.c',
  'paganin.c',
  'phantom.c',
  'project.c',
  'ramp_filter.c',
)
