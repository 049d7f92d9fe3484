description: Runs my_unit, and compares it with built-in units.
plugins: [build/libmy_unit.so]
units:
  ramp:     {type: linspace, start: -4, stop: 4, count: 9}
  result:   {type: my_unit, in: 2 * ramp, limit: 3}
  expected: 3 * tanh(2 * ramp / 3)
  error:    {type: reduce, in: abs(result - expected), op: max}
  values:   {type: print, in: result}
  correct:  {type: print, in: error < 1e-5}
