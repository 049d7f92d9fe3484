description: Scales each row by its own mean and variance, and limits the result with tanh.
params: {folder: }
units:
  rows:     {type: read, path: $folder/rows.npy}
  mean:     {type: reduce, in: rows, op: mean, axis: -1, keepdims: true}
  variance: {type: reduce, in: (rows - mean) ** 2, op: mean, axis: -1, keepdims: true}
  scaled:   (rows - mean) / sqrt(variance + 1e-5)
  save:     {type: write, in: tanh(scaled), path: $folder/result.npy}
