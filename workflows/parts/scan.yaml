millrace: 1
description: >
  Reads a CT scan and corrects it by its flat and dark frames. Gives the transmission as
  [angles, rows, columns], always finite and above zero, and the angles in radians.
  The parameters are those of `reconstruct`.
params:
  scan:
  format: exchange
  entry: /entry
  flats: ""
  darks: ""
  span: auto
  endpoint: false
  rows: ":"
  outliers: 0.5
outputs: [transmission, angles]
units:
  # Only the files of the chosen format are opened.
  exchange_data:  {type: read, path: $scan, dataset: /exchange/data}
  exchange_flats: {type: read, path: $scan, dataset: /exchange/data_white}
  exchange_darks: {type: read, path: $scan, dataset: /exchange/data_dark}
  exchange_theta: {type: read, path: $scan, dataset: /exchange/theta}
  nexus_data:
    type: read
    path: $scan
    dataset: $entry/instrument/detector/data
    key: $entry/instrument/detector/image_key
    key_value: 0
  nexus_flats:
    type: read
    path: $scan
    dataset: $entry/instrument/detector/data
    key: $entry/instrument/detector/image_key
    key_value: 1
  nexus_darks:
    type: read
    path: $scan
    dataset: $entry/instrument/detector/data
    key: $entry/instrument/detector/image_key
    key_value: 2
  nexus_theta:
    type: read
    path: $scan
    dataset: $entry/sample/rotation_angle
    key: $entry/instrument/detector/image_key
    key_value: 0
  tiff_data:  {type: read, path: $scan}
  tiff_flats: {type: read, path: $flats}
  tiff_darks: {type: read, path: $darks}
  no_darks:   {type: full, shape: ["size(data, -2)", "size(data, -1)"], value: 0}

  data:      {type: select, by: $format, cases: {exchange: exchange_data, nexus: nexus_data, tiff: tiff_data}}
  own_flats: {type: select, by: $format, cases: {exchange: exchange_flats, nexus: nexus_flats, tiff: tiff_flats}}
  own_darks: {type: select, by: $format, cases: {exchange: exchange_darks, nexus: nexus_darks, tiff: no_darks}}
  own_theta: {type: select, by: $format, cases: {exchange: exchange_theta, nexus: nexus_theta, tiff: 180 * steps}}
  all_flats: {type: select, by: $flats, cases: {"": own_flats}, otherwise: tiff_flats}
  all_darks: {type: select, by: $darks, cases: {"": own_darks, none: no_darks}, otherwise: tiff_darks}
  steps:     {type: linspace, start: 0, stop: 1, count: "size(data, 0)", endpoint: $endpoint}
  theta:     {type: select, by: $span, cases: {auto: own_theta}, otherwise: $span * steps}
  angles:    radians(theta)

  # Only the chosen rows are read. Reshaping gives back the axis that a single row or frame lacks.
  data_rows: {type: slice, in: data, at: "..., $rows, :"}
  flat_rows: {type: slice, in: all_flats, at: "..., $rows, :"}
  dark_rows: {type: slice, in: all_darks, at: "..., $rows, :"}
  counts:      {type: reshape, in: data_rows, shape: ["size(data, 0)", -1, "size(data, -1)"]}
  flat_frames: {type: reshape, in: flat_rows, shape: [-1, "size(counts, 1)", "size(all_flats, -1)"]}
  dark_frames: {type: reshape, in: dark_rows, shape: [-1, "size(counts, 1)", "size(all_darks, -1)"]}
  flat: {type: reduce, in: flat_frames, op: mean, axis: 0}
  dark: {type: reduce, in: dark_frames, op: mean, axis: 0}

  # A pixel that says nothing is marked NaN, and takes its neighbours' median. Where they say
  # nothing either, it is clear if the detector is dead there, and else opaque.
  ratio:  f32((counts - dark) / (flat - dark))
  marked: where(flat > dark and ratio > 0 and isfinite(ratio), ratio, 0 / 0)
  mended: {type: remove_outliers, in: marked, threshold: $outliers}
  transmission: where(isnan(mended), where(flat > dark and ratio <= 0, 1e-6, 1), clip(mended, 1e-6, 10))
