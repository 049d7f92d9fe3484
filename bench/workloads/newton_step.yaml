description: A bounded Newton step for each of many systems of four equations.
params: {folder: }
units:
  slopes: {type: read, path: $folder/slopes.npy}
  errors: {type: read, path: $folder/errors.npy}
  save: {type: write, in: "clip(solve(slopes, -errors), -0.5, 0.5)", path: $folder/result.npy}
