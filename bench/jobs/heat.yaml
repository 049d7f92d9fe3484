description: Diffusion on a grid, with zeros beyond its border.
params: {folder: , steps: }
units:
  grid: {type: read, path: $folder/grid.npy}
  diffuse:
    type: loop
    count: $steps
    carry:
      heat: {start: grid, next: spread}
    units:
      spread:
        type: correlate
        in: heat
        mode: constant
        weights: [[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]]
  save: {type: write, in: diffuse.heat, path: $folder/result.npy}
