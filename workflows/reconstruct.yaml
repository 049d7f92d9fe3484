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
  scan: read_scan($scan, $format, $irregular, $entry, $flats, $darks, $span, $endpoint, $angle_unit,
                  $rows, $centre, $outliers, $delta_beta, $pixel_size, $distance, $energy)
  sinograms: swapaxes(-log(scan.transmission), 0, 1)
  axis:      select($centre, auto=find_centre(sinograms, scan.angles), otherwise=$centre)
  centre:    print(axis)
  smoothed:  remove_stripes(sinograms, max($stripes, 1), when=$stripes > 1)
  clean:     select($stripes, auto=mend_columns(sinograms, scan.angles, axis), otherwise=smoothed)
  side:      select($width, auto=scan.size, otherwise=$width)
  slices:    fbp(clean, scan.angles, axis, side, $window)

  # The grey scale comes from the middle slice alone, so the volume is made only once.
  middle: fbp(clean[len(clean) // 2], scan.angles, axis, side, $window)
  black:  quantile(middle, 0.001)
  gain:   255 / (quantile(middle, 0.999) - black)
  save:   write(select($dtype, f32=slices, u8=u8((slices - black) * gain)), $output)
  show:   write(u8((middle - black) * gain), $preview)
