millrace: 1
description: >
  Reconstruct one slice of a CT scan at many rotation centres, to pick the sharpest by eye.
  A wrong centre draws small features out into arcs. The trials are printed in the order of the pages.
params:
  scan:                # The HDF5 file, or a folder or glob of the projections' TIFF files.
  format: auto         # exchange (Data Exchange), nexus (NXtomo), tiff, or auto to find out.
  irregular: false     # Whether to stack files even if their names are no unbroken series.
  entry: ""            # The NXtomo group, where a NeXus file has several.
  flats: ""            # A file, folder or glob of flat frames, or none for corrected projections.
  darks: ""            # The same for dark frames, or none to do without.
  span: auto           # The degrees that even steps cover. auto: the stored angles, or 180 or 360 for TIFF.
  endpoint: false      # Whether the last projection is at the very end of the span.
  angle_unit: auto     # The stored angles' unit: degrees, radians, or auto for what the file says.
  row: 0               # The detector row to reconstruct.
  centre: auto         # The middle of the search, or auto to estimate it.
  step: 1              # The columns from one trial to the next.
  count: 21            # The number of trials.
  output: trials.tif   # The slices, a page for each trial.
  table: trials.csv    # Each page's number, from 1, and its centre.
  preview: preview.png # A picture of the first, middle and last trials, side by side.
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
    rows: $row
    centre: $centre
  sinogram: {type: slice, in: -log(scan.transmission), at: ":, 0"}
  found:    {type: find_centre, in: sinogram, angles: scan.angles}
  middle:   {type: select, by: $centre, cases: {auto: found}, otherwise: $centre}
  pages:    {type: linspace, start: 1, stop: $count, count: $count}
  trials:   middle + (pages - 1 - $count // 2) * $step
  slices:   {type: fbp, in: sinogram, angles: scan.angles, centre: trials, size: scan.size}
  save:     {type: write, in: slices, path: $output}
  centres:  {type: print, in: trials}
  list:     {type: transpose, in: "[pages, trials]"}
  save_list: {type: write, in: list, path: $table, columns: [page, centre]}

  three:   {type: take, in: slices, indices: [0, $count // 2, $count - 1]}
  beside:  {type: transpose, in: three, axes: [1, 0, 2]}
  picture: {type: reshape, in: beside, shape: ["size(slices, 1)", -1]}
  show:    {type: write, in: picture, path: $preview}
