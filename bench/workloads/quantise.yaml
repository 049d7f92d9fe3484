description: Each point's nearest centre, as in a step of k-means.
params: {folder: }
units:
  points: {type: read, path: $folder/points.npy}
  centres: {type: read, path: $folder/centres.npy}
  each: {type: slice, in: points, at: ":, None"}
  distance: {type: reduce, in: (each - centres) ** 2, op: sum, axis: -1}
  nearest: {type: reduce, in: distance, op: argmin, axis: 1}
  save: {type: write, in: nearest, path: $folder/result.npy}
