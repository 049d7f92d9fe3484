millrace: 1
description: >
  Reconstruct a parallel-beam CT scan, from Data Exchange, NeXus or TIFF files to slices and a preview.
  It corrects by the flat and dark frames, mends dead and hot pixels, can retrieve the phase, removes
  the stripes that make rings, finds the rotation centre, and runs filtered backprojection.
params:
  scan:                # The HDF5 file, or a folder or glob of the projections' TIFF files.
  format: exchange     # exchange (Data Exchange), nexus (NXtomo, with image_key) or tiff.
  entry: /entry        # The NXtomo group of a NeXus file.
  flats: ""            # A file, folder or glob of flat frames. TIFF scans need it.
  darks: ""            # The same for dark frames, or none to do without.
  span: auto           # The degrees that even steps cover. auto: the stored angles, or 180 for TIFF.
  endpoint: false      # Whether the last projection is at the very end of the span.
  rows: ":"            # The detector rows to reconstruct, such as 100:200. Only these are read.
  centre: auto         # The column on which the rotation axis falls, or auto to find it.
  outliers: 0.5        # A pixel whose transmission is this far above its neighbours' is replaced.
  stripes: 21          # The columns across which stripes are removed. 0 leaves them.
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
    type: workflow
    path: parts/scan.yaml
    with: {scan: $scan, format: $format, entry: $entry, flats: $flats, darks: $darks, span: $span,
           endpoint: $endpoint, rows: $rows, outliers: $outliers}
  retrieved:
    type: paganin
    in: scan.transmission
    when: $delta_beta > 0
    delta_beta: $delta_beta
    pixel_size: $pixel_size
    distance: $distance
    energy: $energy
  sinograms: {type: transpose, in: "-log(max(retrieved, 1e-6))", axes: [1, 0, 2]}
  clean:     {type: remove_stripes, in: sinograms, size: "max($stripes, 1)", when: $stripes > 1}
  found:     {type: find_centre, in: sinograms, angles: scan.angles}
  axis:      {type: select, by: $centre, cases: {auto: found}, otherwise: $centre}
  centre:    {type: print, in: axis}
  filtered:  {type: ramp_filter, in: clean, window: $window}
  slices:    {type: backproject, in: filtered, angles: scan.angles, centre: axis}

  # The grey scale comes from the middle slice alone, so the volume is made only once.
  middle_row: {type: take, in: filtered, indices: "size(filtered, 0) // 2"}
  middle:     {type: backproject, in: middle_row, angles: scan.angles, centre: axis}
  black:      {type: quantile, in: middle, q: 0.001}
  white:      {type: quantile, in: middle, q: 0.999}
  gain:       255 / (white - black)
  result:     {type: select, by: $dtype, cases: {f32: slices, u8: u8((slices - black) * gain)}}
  save:       {type: write, in: result, path: $output}
  show:       {type: write, in: u8((middle - black) * gain), path: $preview}
