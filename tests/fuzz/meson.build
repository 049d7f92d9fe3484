# The script fuzz.py builds and runs these. Other builds only compile them, so that they stay whole.
fuzzers = ['codec', 'csv', 'dialect', 'expression', 'idx', 'live', 'mrc', 'names', 'npy', 'npz',
  'ome_zarr', 'slice', 'snapshot', 'tuning', 'unit_file', 'workflow', 'zarr']
if has_format.get('HAS_TIFF') == 1
  fuzzers += 'tiff'
endif
if has_format.get('HAS_HDF5') == 1
  fuzzers += 'virtual'
endif
without_files = ['-Wl,--wrap=builtin_units,--wrap=document_read']
wrapped = {'expression': without_files, 'live': without_files, 'unit_file': without_files,
  'workflow': without_files}
sample = meson.project_source_root() / 'tests/snapshot/format-1/case.yaml'

foreach name : fuzzers
  target = static_library('fuzz-' + name, name + '.c', include_directories: includes,
    dependencies: dependencies, c_args: '-DSNAPSHOT_WORKFLOW="@0@"'.format(sample))
  if get_option('fuzz')
    executable('fuzz-' + name, link_whole: target, link_with: internals,
      dependencies: dependencies, link_args: ['-fsanitize=fuzzer', wrapped.get(name, [])])
  endif
endforeach
