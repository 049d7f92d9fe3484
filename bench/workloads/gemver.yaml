description: An update of rank two, and products with vectors on both sides, after PolyBench's gemver.
params: {folder: }
units:
  a: {type: read, path: $folder/a.npy}
  u1: {type: read, path: $folder/u1.npy}
  v1: {type: read, path: $folder/v1.npy}
  u2: {type: read, path: $folder/u2.npy}
  v2: {type: read, path: $folder/v2.npy}
  y: {type: read, path: $folder/y.npy}
  z: {type: read, path: $folder/z.npy}
  column1: {type: reshape, in: u1, shape: [-1, 1]}
  column2: {type: reshape, in: u2, shape: [-1, 1]}
  updated: a + column1 * v1 + column2 * v2
  turned: {type: transpose, in: updated}
  x: {type: matmul, a: turned, b: y}
  w: {type: matmul, a: updated, b: 1.2 * x + z}
  save: {type: write, in: 1.5 * w, path: $folder/result.npy}
