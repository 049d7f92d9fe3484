description: Welch's power spectrum of each channel, from overlapping segments less their means.
params: {folder: }
units:
  signal: {type: read, path: $folder/signal.npy}
  window: {type: read, path: $folder/window.npy}
  pieces: {type: segment, in: signal, size: 1024, step: 512}
  level: {type: reduce, in: pieces, op: mean, axis: -1, keepdims: true}
  spectra: {type: fft, in: (pieces - level) * window}
  half: {type: slice, in: spectra, at: "..., :513"}
  power: {type: reduce, in: abs(half) ** 2, op: mean, axis: 1}
  save: {type: write, in: power, path: $folder/result.npy}
