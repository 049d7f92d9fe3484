# Libraries that stand in for drivers, and for a disk. Only tests that name this folder load them.
stand_ins_folder = meson.current_build_dir()
stand_ins = {'witness': shared_library('witness', 'witness.c', dependencies: glib)}
foreach name, version : {
  'cuda': '1', 'nvrtc': '13', 'cublas': '13', 'platforms': '1', 'faulty': '1', 'disk': '1',
  'lockless': '1',
}
  stand_ins += {name: shared_library(name, name + '.c',
    c_args: '-Wno-missing-prototypes',
    link_args: '-Wl,-Bsymbolic',
    link_with: stand_ins['witness'],
    build_rpath: stand_ins_folder, # for copies under other names
    include_directories: includes,
    dependencies: [glib, opencl.partial_dependency(compile_args: true), dl],
    soversion: version,
  )}
endforeach
