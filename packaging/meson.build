# What is installed beside the library and the program.
source_root = meson.project_source_root()
install_subdir(source_root / 'include/millrace', install_dir: folders['includedir'])
install_data(source_root / 'kernels/embed', install_dir: data_folder, install_mode: 'rwxr-xr-x')

# The build tree gets links to the same data, and a pkg-config file of its own, so that workflows
# run by name and units build against it before anything is installed.
build_data = meson.project_build_root() / 'millrace-data'
run_command('mkdir', '-p', build_data, meson.project_build_root() / 'pkgconfig', check: true)
foreach folder : ['tuning', 'workflows']
  install_subdir(source_root / folder, install_dir: data_folder)
  run_command('ln', '-sfn', source_root / folder, build_data / folder, check: true)
endforeach

configure_file(input: 'millrace.pc.in', output: 'millrace-uninstalled.pc', configuration: {
  'version': meson.project_version(),
  'library': 'millrace',
  'includedir': source_root / 'include',
  'program': program.full_path(),
  'embed': source_root / 'kernels/embed',
})
run_command('cp', meson.current_build_dir() / 'millrace-uninstalled.pc',
  meson.project_build_root() / 'pkgconfig/millrace.pc', check: true)

installed = {
  'version': meson.project_version(),
  'library': is_wheel ? ':libmillrace.so.0' : 'millrace',
}
foreach name, path : {
  'includedir': folders['includedir'],
  'program': folders['bindir'] / 'millrace',
  'embed': data_folder / 'embed',
}
  step = run_command(relative, library_folder, path, check: true).stdout().strip()
  installed += {name: '${libdir}' / step}
endforeach
configure_file(input: 'millrace.pc.in', output: 'millrace.pc', configuration: installed,
  install_dir: library_folder / 'pkgconfig')

install_data('millrace.bash', rename: 'millrace',
  install_dir: folders['datadir'] / 'bash-completion/completions')

reference = find_program('reference.py')
custom_target(output: 'millrace.1', command: [reference, program, 'man'], capture: true,
  install: true, install_dir: folders['mandir'] / 'man1')
custom_target(output: 'workflow.schema.json', command: [reference, program, 'schema'],
  capture: true, install: true, install_dir: data_folder)
