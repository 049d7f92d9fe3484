# Every test prints TAP. C tests are listed here, and pytest finds those in Python.
c_tests = [
  'api/buffers',
  'api/embedding',
  'units/io/blocks',
  'devices/backend',
  'devices/hazards',
  'plan/forms',
  'plan/index',
  'plan/planner',
  'snapshot/bound',
  'expr/expression',
  'workflow/registry',
  'workflow/ports',
]

subdir('devices/stand_ins')
subdir('workflow/plugins')

test_home = meson.project_build_root() / 'test-home'
test_environment = {
  # Meson would have all memory filled, and PoCL reserves hundreds of megabytes for each kernel.
  'MALLOC_PERTURB_': '0',
  'G_SLICE': 'always-malloc', # which sanitizers see
  'MILLRACE': program.full_path(),
  'POCL_WORK_GROUP_SPECIALIZATION': '0',
  'PYTHONDONTWRITEBYTECODE': '1',
  'XDG_CACHE_HOME': test_home / 'cache',
  'XDG_DATA_HOME': test_home / 'data',
}
if get_option('b_sanitize') == 'thread'
  visible_locks = shared_module('visible-locks', 'visible_locks.c',
    c_args: '-fno-sanitize=all', link_args: '-fno-sanitize=all', dependencies: [glib, dl])
  test_environment += {'LD_PRELOAD': visible_locks.full_path()}
endif

foreach name : c_tests
  test_program = executable('test-' + name.underscorify(), name + '.c',
    include_directories: includes, link_with: internals, dependencies: dependencies)
  test(name, test_program, env: test_environment, protocol: 'tap', timeout: 600)
endforeach

# The system's Python comes first, since that is where the distribution's NumPy and pytest are.
python = find_program('/usr/bin/python3', 'python3', required: false, disabler: true)
test('python', python, args: ['tap.py', '--numprocesses=auto'], depends: program,
  workdir: meson.current_source_dir(), env: test_environment, is_parallel: false,
  protocol: 'tap', timeout: 0)

subdir('faults')
subdir('fuzz')
shared_module('tunable', 'engine/tunable.c', dependencies: millrace)
# Other programs load it too, such as clinfo, and they have no sanitizer.
shared_module('compiler-layer', 'compiler/layer.c',
  c_args: '-fno-sanitize=all', link_args: '-fno-sanitize=all',
  dependencies: [glib, opencl.partial_dependency(compile_args: true)])
