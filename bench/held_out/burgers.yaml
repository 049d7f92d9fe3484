description: Burgers's equation by Godunov's fluxes in double precision, with a viscosity for each row.
params: {folder: , steps: }
units:
  start: {type: read, path: $folder/start.npy}
  viscosity: {type: read, path: $folder/viscosity.npy}
  march:
    type: loop
    count: $steps
    carry:
      u: {start: start, next: u - 0.4 * (leaving - entering)}
    units:
      padded: {type: pad, in: u, width: [[1, 1]], mode: nearest}
      left: {type: slice, in: padded, at: ":, :-1"}
      right: {type: slice, in: padded, at: ":, 1:"}
      flux: max(max(left, 0) ** 2, min(right, 0) ** 2) / 2 - viscosity * (right - left)
      entering: {type: slice, in: flux, at: ":, :-1"}
      leaving: {type: slice, in: flux, at: ":, 1:"}
  save: {type: write, in: march.u, path: $folder/result.npy}
