millrace: 1
description: >
  Reconstruct from few projections by SIRT, the simultaneous iterative reconstruction technique.
  Without a scan it simulates one of a phantom, and prints the root-mean-square errors of SIRT and of
  filtered backprojection.
params:
  scan: ""             # The HDF5 file, or a folder or glob of TIFF files. Left empty: a phantom.
  format: auto         # exchange (Data Exchange), nexus (NXtomo), tiff, or auto to find out.
  irregular: false     # Whether to stack files even if their names are no unbroken series.
  entry: ""            # The NXtomo group, where a NeXus file has several.
  flats: ""            # A file, folder or glob of flat frames, or none for corrected projections.
  darks: ""            # The same for dark frames, or none to do without.
  span: auto           # The degrees that even steps cover. auto: the stored angles, or 180 or 360 for TIFF.
  endpoint: false      # Whether the last projection is at the very end of the span.
  angle_unit: auto     # The stored angles' unit: degrees, radians, or auto for what the file says.
  rows: ":"            # The detector rows to reconstruct, such as 100:200.
  centre: auto         # The column on which the rotation axis falls, or auto to find it.
  size: 256            # The phantom's side, in pixels.
  angles: 30           # The number of the phantom's projections, over half a turn.
  passes: 200          # The number of iterations. More sharpen the slices, and bring up noise.
  positive: true       # Whether to hold the attenuation at zero or above.
  output: slices.tif   # The slices: .tif, .h5 or .npy.
  preview: preview.png # A picture of the middle slice: filtered backprojection left, SIRT right.
units:
  scan:
    type: read_scan
    path: $scan
    format: $format
    irregular: $irregular
    entry: $entry
    flats: $flats
    darks: $darks
    span: $span
    endpoint: $endpoint
    angle_unit: $angle_unit
    rows: $rows
    centre: $centre
  measured:  {type: transpose, in: -log(scan.transmission), axes: [1, 0, 2]}
  found:     {type: find_centre, in: measured, angles: theta}
  mended:    {type: mend_columns, in: measured, angles: theta, centre: axis}
  phantom:   {type: phantom, shape: [1, $size, $size]}
  half_turn: {type: linspace, start: 0, stop: pi, count: $angles, endpoint: false}
  simulated: {type: project, in: phantom, angles: theta, centre: axis}

  sinograms: {type: select, by: $scan, cases: {"": simulated}, otherwise: mended}
  theta:     {type: select, by: $scan, cases: {"": half_turn}, otherwise: scan.angles}
  estimate:  {type: select, by: $scan, cases: {"": $size // 2}, otherwise: found}
  axis:      {type: select, by: $centre, cases: {auto: estimate}, otherwise: $centre}
  side:      {type: select, by: $scan, cases: {"": $size}, otherwise: scan.size}
  margin:    {type: select, by: $scan, cases: {"": 0}, otherwise: scan.beyond}

  # A sample that is wider than the slices is solved for on a larger field, from extended rows.
  extended: {type: extend_rows, in: sinograms, margin: margin}
  weights:  {type: ray_weights, angles: theta, columns: "size(sinograms, 2)", centre: axis, margin: margin}
  wider:    side + 2 * margin
  bins:     size(extended, 2)
  pivot:    axis + margin

  # Each ray's misfit is divided by the ray's length, and each pixel takes the mean over its rays.
  field:    {type: full, shape: [wider, wider], value: 1}
  lengths:  {type: project, in: field, angles: theta, centre: pivot, size: bins}
  coverage: {type: backproject, in: (lengths > 0) * weights, angles: theta, centre: pivot, size: wider}
  empty:    {type: full, shape: ["size(sinograms, 0)", wider, wider], value: 0}
  sirt:
    type: loop
    count: $passes
    carry:
      slices: {start: empty, next: "where($positive, max(better, 0), better)"}
    units:
      guess:  {type: project, in: slices, angles: theta, centre: pivot, size: bins}
      misfit: where(lengths > 0, weights * (extended - guess) / max(lengths, 1), 0)
      spread: {type: backproject, in: misfit, angles: theta, centre: pivot, size: wider}
      better: slices + where(coverage > 1e-4, spread / coverage, 0)
  inner:  {type: linspace, start: margin, stop: margin + side, count: side, endpoint: false, dtype: i64}
  band:   {type: take, in: sirt.slices, indices: inner, axis: 1}
  result: {type: take, in: band, indices: inner, axis: 2}
  save:   {type: write, in: result, path: $output}

  middle_row: {type: take, in: sinograms, indices: "size(sinograms, 0) // 2"}
  direct:     {type: fbp, in: middle_row, angles: theta, centre: axis, size: side}
  iterated:   {type: take, in: result, indices: "size(sinograms, 0) // 2"}
  white:      {type: reduce, in: iterated, op: max}
  both:       {type: concat, in: [direct, iterated], axis: 1}
  show:       {type: write, in: u8(both * 255 / white), path: $preview}

  # The errors leave out the corners, which not every angle sees.
  has_truth:    {type: select, by: $scan, cases: {"": 1}, otherwise: 0}
  truth:        {type: select, by: $scan, cases: {"": phantom}, otherwise: 0}
  x:            {type: linspace, start: -1, stop: 1, count: side, endpoint: false}
  y:            {type: reshape, in: x, shape: [-1, 1]}
  seen:         hypot(x, y) < 1
  fbp_squares:  {type: reduce, in: seen * (direct - truth) ** 2, op: mean}
  sirt_squares: {type: reduce, in: seen * (iterated - truth) ** 2, op: mean}
  fbp_error:    {type: print, in: sqrt(fbp_squares), when: has_truth > 0}
  sirt_error:   {type: print, in: sqrt(sirt_squares), when: has_truth > 0}
