description: The softmax of attention scores, after NPBench's.
params: {folder: }
units:
  scores: {type: read, path: $folder/scores.npy}
  top: {type: reduce, in: scores, op: max, axis: -1, keepdims: true}
  raised: exp(scores - top)
  total: {type: reduce, in: raised, op: sum, axis: -1, keepdims: true}
  save: {type: write, in: raised / total, path: $folder/result.npy}
