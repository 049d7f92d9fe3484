# The build folder gets the whole package too, so that it imports with PYTHONPATH=build/python.
shared_module('_core', core_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030A0000',
  dependencies: [millrace, python_headers],
  gnu_symbol_visibility: 'hidden',
  install: is_wheel,
  install_dir: package_folder,
  install_rpath: '$ORIGIN/lib',
)

modules = [
  '__init__.py',
  '_catalogue.py',
  '_core.pyi',
  '_device_array.py',
  '_drawing.py',
  '_events.py',
  '_libraries.py',
  '_sources.py',
  '_types.py',
  '_workflow.py',
  'py.typed',
]
foreach name : modules
  run_command('ln', '-sf', meson.current_source_dir() / name, meson.current_build_dir(), check: true)
endforeach
if is_wheel
  interpreter.install_sources(modules, subdir: 'millrace', pure: false)
endif
