sources += files(
  'candidates.c',
  'carry.c',
  'chunking.c',
  'content.c',
  'divide.c',
  'narrow.c',
  'region.c',
  'region_build.c',
  'staging.c',
  'store.c',
)
