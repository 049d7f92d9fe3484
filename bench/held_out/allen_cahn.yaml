description: Allen and Cahn's coarsening of two phases in a volume, with a varying mobility.
params: {folder: , steps: }
units:
  start: {type: read, path: $folder/start.npy}
  mobility: {type: read, path: $folder/mobility.npy}
  coarsen:
    type: loop
    count: $steps
    carry:
      u: {start: start, next: u + mobility * (laplacian + 0.5 * (u - u ** 3))}
    units:
      laplacian:
        type: correlate
        in: u
        weights:
          - [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
          - [[0, 1, 0], [1, -6, 1], [0, 1, 0]]
          - [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
  save: {type: write, in: coarsen.u, path: $folder/result.npy}
