description: Nadaraya and Watson's estimate from scattered samples in a plane, over all pairs.
params: {folder: }
units:
  x: {type: read, path: $folder/x.npy}
  y: {type: read, path: $folder/y.npy}
  value: {type: read, path: $folder/value.npy}
  at_x: {type: read, path: $folder/at_x.npy}
  at_y: {type: read, path: $folder/at_y.npy}
  weight: exp(-((at_x - x) ** 2 + (at_y - y) ** 2) / (2 * 0.05 ** 2))
  weighted: {type: reduce, in: weight * value, op: sum, axis: 1}
  total: {type: reduce, in: weight, op: sum, axis: 1}
  save: {type: write, in: weighted / total, path: $folder/result.npy}
