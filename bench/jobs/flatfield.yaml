description: Normalises detector frames by a dark and a flat image, and takes the logarithm.
params: {folder: }
units:
  frames: {type: read, path: $folder/frames.npy}
  dark:   {type: read, path: $folder/dark.npy}
  flat:   {type: read, path: $folder/flat.npy}
  share:  clip((frames - dark) / (flat - dark), 1e-6, 1)
  save:   {type: write, in: -log(share), path: $folder/result.npy}
