millrace: 1
description: >
  Reconstruct a parallel-beam CT scan, from Data Exchange, NeXus or TIFF files to slices and a preview.
  It corrects by the flat and dark frames, mends dead and hot pixels, can retrieve the phase, finds
  the rotation centre, removes the detector's stripes, and runs filtered backprojection.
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
  rows: ":"            # The detector rows to reconstruct, such as 100:200.
  centre: auto         # The column on which the rotation axis falls, or auto to find it.
  width: auto          # The slices' side in pixels, or auto for all that the scan saw.
  outliers: 0.5        # A lone pixel whose transmission is this far above its neighbours' is replaced.
  stripes: auto        # auto removes only the detector's defects, and 0 nothing. A number of columns, such as 21, removes all narrower stripes.
  delta_beta: 0        # The material's delta / beta for Paganin's phase retrieval. 0 leaves it out.
  pixel_size: 1e-6     # For phase retrieval: a pixel's side, in metres.
  distance: 0.1        # For phase retrieval: from the object to the detector, in metres.
  energy: 20           # For phase retrieval: the photon energy, in keV.
  window: none         # The filter's window: none, shepp-logan, cosine, hamming, hann or parzen.
  dtype: f32           # f32 for the attenuation in each pixel, or u8 for the preview's grey scale.
  output: slices.tif   # The slices: .tif, .h5 or .npy. With %05d in the name, a file for each.
  preview: preview.png # A picture of the middle slice.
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
    outliers: $outliers
    delta_beta: $delta_beta
    pixel_size: $pixel_size
    distance: $distance
    energy: $energy
  sinograms: {type: transpose, in: -log(scan.transmission), axes: [1, 0, 2]}
  found:     {type: find_centre, in: sinograms, angles: scan.angles}
  axis:      {type: select, by: $centre, cases: {auto: found}, otherwise: $centre}
  centre:    {type: print, in: axis}
  mended:    {type: mend_columns, in: sinograms, angles: scan.angles, centre: axis}
  smoothed:  {type: remove_stripes, in: sinograms, size: "max($stripes, 1)", when: $stripes > 1}
  clean:     {type: select, by: $stripes, cases: {auto: mended}, otherwise: smoothed}
  side:      {type: select, by: $width, cases: {auto: scan.size}, otherwise: $width}
  slices:    {type: fbp, in: clean, angles: scan.angles, centre: axis, size: side, window: $window}

  # The grey scale comes from the middle slice alone, so the volume is made only once.
  middle_row: {type: take, in: clean, indices: "size(clean, 0) // 2"}
  middle:     {type: fbp, in: middle_row, angles: scan.angles, centre: axis, size: side, window: $window}
  black:      {type: quantile, in: middle, q: 0.001}
  white:      {type: quantile, in: middle, q: 0.999}
  gain:       255 / (white - black)
  result:     {type: select, by: $dtype, cases: {f32: slices, u8: u8((slices - black) * gain)}}
  save:       {type: write, in: result, path: $output}
  show:       {type: write, in: u8((middle - black) * gain), path: $preview}
