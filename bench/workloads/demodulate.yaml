description: The envelope of a carrier in each channel. Mixes, filters with taps from a file, and decimates.
params: {folder: }
units:
  signal: {type: read, path: $folder/signal.npy}
  phase: {type: read, path: $folder/phase.npy}
  taps: {type: read, path: $folder/taps.npy}
  i: {type: correlate, in: signal * cos(phase), weights: taps, mode: constant}
  q: {type: correlate, in: signal * sin(phase), weights: taps, mode: constant}
  envelope: {type: slice, in: "hypot(i, q)", at: ":, ::4"}
  save: {type: write, in: envelope, path: $folder/result.npy}
