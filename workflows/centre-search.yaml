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
  tilt: auto           # The degrees by which the axis leans, or auto to find them.
  step: 1              # The columns from one trial to the next.
  count: 21            # The number of trials.
  method: auto         # fourier, backprojection, or auto for the faster at this size.
  output: trials.tif   # The slices, a page for each trial.
  table: trials.csv    # Each page's number, from 1, and its centre.
  preview: preview.png # A picture of the first, middle and last trials, side by side.
units:
  scan: read_scan($scan, $format, $irregular, $entry, $flats, $darks, $span, $endpoint, $angle_unit,
                  rows=$row, centre=$centre, tilt=$tilt)
  sinogram:  -log(scan.transmission)[:, 0]
  middle:    select($centre, auto=find_centre(sinogram, scan.angles), otherwise=$centre)
  pages:     arange(1, $count + 1, dtype=f32)
  trials:    middle + (pages - 1 - $count // 2) * $step
  slices:    fbp(sinogram, scan.angles, centre=trials, size=scan.size, method=$method)
  save:      write(slices, $output)
  centres:   print(trials)
  save_list: write([pages, trials].T, $table, columns=[page, centre])
  show:      write(slices[[0, $count // 2, -1]].swapaxes(0, 1).reshape(scan.size, -1), $preview)
