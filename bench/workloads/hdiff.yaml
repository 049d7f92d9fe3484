description: Horizontal diffusion with limited fluxes from the COSMO weather model, after NPBench's hdiff.
params: {folder: }
units:
  field: {type: read, path: $folder/field.npy}
  coefficient: {type: read, path: $folder/coefficient.npy}
  centre: {type: slice, in: field, at: "1:-1, 1:-1"}
  north: {type: slice, in: field, at: ":-2, 1:-1"}
  south: {type: slice, in: field, at: "2:, 1:-1"}
  west: {type: slice, in: field, at: "1:-1, :-2"}
  east: {type: slice, in: field, at: "1:-1, 2:"}
  lap: 4 * centre - (south + north + east + west)
  lap_s: {type: slice, in: lap, at: "1:, 1:-1"}
  lap_n: {type: slice, in: lap, at: ":-1, 1:-1"}
  lap_e: {type: slice, in: lap, at: "1:-1, 1:"}
  lap_w: {type: slice, in: lap, at: "1:-1, :-1"}
  field_s: {type: slice, in: field, at: "2:-1, 2:-2"}
  field_n: {type: slice, in: field, at: "1:-2, 2:-2"}
  field_e: {type: slice, in: field, at: "2:-2, 2:-1"}
  field_w: {type: slice, in: field, at: "2:-2, 1:-2"}
  flx: where((lap_s - lap_n) * (field_s - field_n) > 0, 0, lap_s - lap_n)
  fly: where((lap_e - lap_w) * (field_e - field_w) > 0, 0, lap_e - lap_w)
  flx_s: {type: slice, in: flx, at: "1:"}
  flx_n: {type: slice, in: flx, at: ":-1"}
  fly_e: {type: slice, in: fly, at: ":, 1:"}
  fly_w: {type: slice, in: fly, at: ":, :-1"}
  inner: {type: slice, in: field, at: "2:-2, 2:-2"}
  diffused: inner - coefficient * (flx_s - flx_n + fly_e - fly_w)
  save: {type: write, in: diffused, path: $folder/result.npy}
