sources += files('macros.c', 'outline.c', 'scope.c', 'tokens.c')
