# CC=clang meson setup build-fuzz -Dfuzz=true -Db_sanitize=address,undefined -Db_lundef=false
fuzzers = [
  'csv',
  'idx',
  'npy',
  'expression',
  'workflow',
]

wrapped = {'workflow': ['-Wl,--wrap=builtin_units,--wrap=document_read']}

foreach name : fuzzers
  executable('fuzz-' + name, name + '.c', include_directories: includes, link_with: internals,
    dependencies: dependencies, link_args: ['-fsanitize=fuzzer', wrapped.get(name, [])])
endforeach
