description: Denoising by total variation, with Chambolle's projection.
params: {folder: , steps: }
units:
  image: {type: read, path: $folder/image.npy}
  project:
    type: loop
    count: $steps
    carry:
      clean: {start: image, next: u}
      px: {start: 0 * image, next: (px - 0.2 * gx) / norm}
      py: {start: 0 * image, next: (py - 0.2 * gy) / norm}
    units:
      px_x: {type: correlate, in: px, weights: [-1, 1, 0], mode: constant}
      py_y: {type: correlate, in: py, weights: [[-1], [1], [0]], mode: constant}
      u: image - (px_x + py_y)
      gx: {type: correlate, in: u, weights: [0, -1, 1], mode: nearest}
      gy: {type: correlate, in: u, weights: [[0], [-1], [1]], mode: nearest}
      norm: 1 + 2 * sqrt(gx * gx + gy * gy)
  save: {type: write, in: project.clean, path: $folder/result.npy}
