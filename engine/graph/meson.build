sources += files(
  'axes.c',
  'blocks.c',
  'element.c',
  'fold.c',
  'kernel.c',
  'node.c',
  'rewrite.c',
  'structure.c',
  'task.c',
  'view.c',
  'context.c',
  'tunable.c',
)
