sources += files(
  'commands.c',
  'executor.c',
  'host_step.c',
  'hosts.c',
  'kernels.c',
  'loop.c',
  'resident.c',
  'session.c',
)
