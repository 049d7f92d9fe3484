sources += files(
  'constant.c',
  'expression.c',
  'fold.c',
  'functions.c',
  'index.c',
  'integers.c',
  'parse.c',
  'postfix.c',
  'promotion.c',
  'words.c',
)
