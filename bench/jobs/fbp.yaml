description: Reconstructs a slice from each sinogram.
params: {folder: }
units:
  sinograms: {type: read, path: $folder/sinograms.npy}
  angles:    {type: read, path: $folder/angles.npy}
  filtered:  {type: ramp_filter, in: sinograms}
  slices:    {type: backproject, in: filtered, angles: angles}
  save:      {type: write, in: slices, path: $folder/result.npy}
