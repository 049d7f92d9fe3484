# Libraries that stand in for drivers. Only tests that name this folder ever load them.
foreach name, version : {'cuda': '1', 'nvrtc': '13', 'cublas': '13', 'platforms': '1', 'faulty': '1'}
  shared_library(name, name + '.c', 'witness.c',
    c_args: '-Wno-missing-prototypes',
    link_args: '-Wl,-Bsymbolic',
    include_directories: includes,
    dependencies: [glib, opencl.partial_dependency(compile_args: true), dl],
    soversion: version,
  )
endforeach
