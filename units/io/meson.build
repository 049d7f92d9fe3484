sources += files(
  'claims.c',
  'flat.c',
  'format.c',
  'listing.c',
  'npy.c',
  'print.c',
  'raw.c',
  'read.c',
  'series.c',
  'staging.c',
  'target.c',
  'write.c',
)
