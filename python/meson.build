# The Python package. Only a wheel installs it.
core_sources = files(
  'core/buffer.c',
  'core/dlpack.c',
  'core/events.c',
  'core/module.c',
  'core/plan.c',
  'core/values.c',
)
subdir('millrace')

launcher = meson.current_source_dir() / '_millrace_command.py'
run_command('ln', '-sf', launcher, meson.current_build_dir(), check: true)
if is_wheel
  interpreter.install_sources(launcher, pure: false)
endif
