sources += files(
  'constant.c',
  'expression.c',
  'fold.c',
  'functions.c',
  'integers.c',
  'parse.c',
  'promotion.c',
)
