description: A gated feed-forward layer in f16, with a residual.
params: {folder: }
units:
  x: {type: read, path: $folder/x.npy}
  gate: {type: read, path: $folder/gate.npy}
  up: {type: read, path: $folder/up.npy}
  down: {type: read, path: $folder/down.npy}
  opening: x @ gate
  hidden: f16(opening / (1 + exp(-opening)) * (x @ up))
  save: {type: write, in: f16(hidden @ down + x), path: $folder/result.npy}
