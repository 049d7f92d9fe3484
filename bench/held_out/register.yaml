description: Where each frame lies against a reference, by phase correlation.
params: {folder: }
units:
  frames: {type: read, path: $folder/frames.npy}
  reference: {type: read, path: $folder/reference.npy}
  spectra: {type: fft, in: frames, axes: [1, 2]}
  fixed: {type: fft, in: reference, axes: [0, 1]}
  cross: spectra * conj(fixed)
  match: {type: fft, in: cross / (abs(cross) + 1e-6), axes: [1, 2], inverse: true}
  place: {type: reduce, in: real(match), op: argmax, axis: [1, 2]}
  save: {type: write, in: place, path: $folder/result.npy}
