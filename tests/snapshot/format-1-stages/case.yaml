units:
  x:      {type: read, path: data.npy}
  mean:   {type: reduce, in: x, op: mean}
  smooth: {type: correlate, in: x - mean, weights: [[1], [2], [1]]}
  save:   {type: write, in: smooth, path: out.npy}
