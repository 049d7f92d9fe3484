sources += files(
  'bench.c',
  'build.c',
  'chunks.c',
  'finite.c',
  'keep.c',
  'ports.c',
  'probes.c',
  'report.c',
  'run.c',
  'stages.c',
  'team.c',
  'team_stage.c',
)
