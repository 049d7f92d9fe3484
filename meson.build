project('millrace', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

# A wheel holds a whole installed copy inside its package.
is_wheel = get_option('wheel')
if is_wheel
  interpreter = import('python').find_installation(pure: false)
  python_headers = interpreter.dependency()
  package_folder = interpreter.get_install_dir() / 'millrace'
  folders = {
    'bindir': package_folder / 'bin',
    'libdir': package_folder / 'lib',
    'datadir': package_folder / 'share',
    'mandir': package_folder / 'share/man',
    'includedir': package_folder / 'include',
  }
else
  python_headers = dependency('python3', version: '>= 3.10', required: get_option('python'))
  package_folder = ''
  folders = {}
  foreach name : ['bindir', 'libdir', 'datadir', 'mandir', 'includedir']
    folders += {name: get_option('prefix') / get_option(name)}
  endforeach
endif

# An installed copy finds its parts by relative paths, so that it works under any prefix.
library_folder = folders['libdir']
data_folder = folders['datadir'] / 'millrace'
relative = [find_program('realpath'), '--canonicalize-missing', '--no-symlinks', '--relative-to']
library_to_data = run_command(relative, library_folder, data_folder, check: true).stdout().strip()
program_to_library = run_command(relative, folders['bindir'],
  library_folder, check: true).stdout().strip()

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DMILLRACE_LIBRARY_TO_DATA="@0@"'.format(library_to_data),
  '-DMILLRACE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla', '-Wundef',
    '-Wpointer-arith', '-Wfloat-conversion', '-Wno-format-nonliteral',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

glib = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
json = dependency('json-glib-1.0', include_type: 'system')
maths = cc.find_library('m')
includes = include_directories('.', 'include')

# Each folder adds its files and libraries to these.
sources = []
dependencies = [glib, json, maths]
subdir('base')
subdir('kernels')
subdir('devices')
subdir('engine')
subdir('units')

# Tests of the library's insides link this archive. Everything else links the shared library.
internals = static_library('internals', sources, embedded,
  include_directories: includes,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
library = shared_library('millrace',
  link_whole: internals,
  dependencies: dependencies,
  soversion: 0,
  install: true,
  install_dir: library_folder,
  # A wheel cannot hold links, so there the file has the name that programs ask for.
  kwargs: is_wheel ? {} : {'version': meson.project_version()},
)
millrace = declare_dependency(link_with: library, include_directories: 'include')

# The library loads it only under a launcher, from millrace/ beside itself.
mpi = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
summary('mpi', mpi.found(), bool_yn: true, section: 'Optional parts')
if mpi.found()
  shared_module('millrace-mpi', 'engine/cluster/mpi.c', name_prefix: '', dependencies: mpi,
    install: true, install_dir: library_folder / 'millrace')
  run_command('mkdir', '-p', meson.project_build_root() / 'millrace', check: true)
  run_command('ln', '-sf', '../millrace-mpi.so', meson.project_build_root() / 'millrace', check: true)
endif

subdir('tools')
subdir('packaging')
summary('python', python_headers.found(), bool_yn: true, section: 'Optional parts')
if python_headers.found()
  python_headers = python_headers.partial_dependency(compile_args: true, includes: true).as_system()
  subdir('python')
endif
if get_option('tests')
  subdir('tests')
endif
