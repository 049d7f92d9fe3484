units:
  x:     {type: read, path: data.raw, dtype: f32, shape: [1001, 8]}
  first: {type: reduce, in: x, op: sum}
  again: {type: reduce, in: x, op: sum}
  save:  {type: write, in: x / first + x / again, path: out.h5}
