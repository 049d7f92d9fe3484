description: Runs my_unit, and compares it with built-in units.
plugins: [build/libmy_unit.so]
units:
  ones:    {type: full, shape: [2, 6], value: 1}
  result:  {type: my_unit, in: ones, decay: 0.5}
  steps:   {type: linspace, start: 0, stop: 5, count: 6}
  error:   {type: reduce, in: abs(result - (2 - 0.5 ** steps)), op: max}
  values:  {type: print, in: result}
  correct: {type: print, in: error < 1e-5}
