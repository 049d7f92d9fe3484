description: Blends two stacks of f16 frames, and takes away each row's mean.
params: {folder: }
units:
  first:  {type: read, path: $folder/first.npy}
  second: {type: read, path: $folder/second.npy}
  blend:  0.75 * f32(first) + 0.25 * f32(second)
  level:  {type: reduce, in: blend, op: mean, axis: -1, keepdims: true}
  save:   {type: write, in: f16(blend - level), path: $folder/result.npy}
