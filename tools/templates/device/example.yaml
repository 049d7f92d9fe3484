description: Runs my_unit, and compares it with built-in units.
plugins: [build/libmy_unit.so]
units:
  rows:    {type: random, shape: [2, 6]}
  result:  {type: my_unit, in: rows, lag: 2}
  later:   {type: slice, in: rows, at: ":, 2:"}
  earlier: {type: slice, in: rows, at: ":, :-2"}
  error:   {type: reduce, in: abs(result - (later - earlier)), op: max}
  values:  {type: print, in: result}
  correct: {type: print, in: error < 1e-5}
