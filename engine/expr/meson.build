sources += files(
  'constant.c',
  'expression.c',
  'fold.c',
  'functions.c',
  'parse.c',
)
