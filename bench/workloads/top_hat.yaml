description: Takes the background from a camera's frames by a morphological opening, and bins them.
params: {folder: }
units:
  frames: {type: read, path: $folder/frames.npy}
  eroded: {type: minimum, in: frames, size: [7, 7]}
  background: {type: maximum, in: eroded, size: [7, 7]}
  spots: {type: bin, in: frames - background, factor: [2, 2]}
  save: {type: write, in: spots, path: $folder/result.npy}
