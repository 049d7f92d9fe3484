sources += files(
  'archive.c',
  'chunks.c',
  'fields.c',
  'loops.c',
  'origin.c',
  'snapshot.c',
)
dependencies += dependency('zlib', include_type: 'system')
