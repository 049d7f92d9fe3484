sources += files(
  'basic/extend.c',
  'basic/flat_index.c',
  'basic/generate.c',
  'basic/rearrange.c',
  'basic/reduce.c',
  'basic/slice.c',
  'basic/take.c',
  'builtin.c',
)
subdir('algebra')
subdir('io')
subdir('imaging')
subdir('fourier')
subdir('tomography')
