foreach name, flags : {
  'sample': [],
  'twin': [],
  'future': ['-DFROM_THE_FUTURE'],
  'empty': ['-DWITHOUT_ENTRY'],
}
  shared_module(name, 'sample.c', name_prefix: '', c_args: flags, dependencies: millrace)
endforeach
