sources += files(
  'bench.c',
  'choose.c',
  'chunks.c',
  'commands.c',
  'executor.c',
  'host_step.c',
  'hosts.c',
  'kernels.c',
  'loop.c',
  'report.c',
  'run.c',
  'session.c',
)
