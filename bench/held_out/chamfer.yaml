description: The chamfer and Hausdorff distances between two clouds of points.
params: {folder: }
units:
  scan: {type: read, path: $folder/scan.npy}
  model: {type: read, path: $folder/model.npy}
  each: {type: reshape, in: scan, shape: [-1, 1, 3]}
  squares: {type: reduce, in: (each - model) ** 2, op: sum, axis: 2}
  there: {type: reduce, in: squares, op: min, axis: 1}
  back: {type: reduce, in: squares, op: min, axis: 0}
  mean_there: {type: reduce, in: sqrt(there), op: mean}
  mean_back: {type: reduce, in: sqrt(back), op: mean}
  most_there: {type: reduce, in: sqrt(there), op: max}
  most_back: {type: reduce, in: sqrt(back), op: max}
  distances: "[mean_there + mean_back, max(most_there, most_back)]"
  save: {type: write, in: distances, path: $folder/result.npy}
