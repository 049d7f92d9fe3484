millrace: 1
description: >
  Reconstruct a parallel-beam CT scan, from Data Exchange, NeXus or TIFF files to slices and a preview.
  It corrects by the flat and dark frames, mends dead and hot pixels, can retrieve the phase, finds
  the rotation axis and its tilt, removes the detector's stripes, and runs filtered backprojection.
params:
  scan:                # The HDF5 file, or a folder or glob of the projections' TIFF files.
  format: auto         # exchange (Data Exchange), nexus (NXtomo), tiff, or auto to find out.
  irregular: false     # Whether to stack files even if their names are no unbroken series.
  entry: ""            # The NXtomo group, where a NeXus file has several.
  flats: ""            # A file, folder or glob of flat frames, or none for corrected projections.
  flats_after: ""      # Flat frames from after the scan, or half for the second half of the flats.
  darks: ""            # The same for dark frames, or none to do without.
  span: auto           # The degrees that even steps cover. auto: the stored angles, or 180 or 360 for TIFF.
  endpoint: false      # Whether the last projection is at the very end of the span.
  angle_unit: auto     # The stored angles' unit: degrees, radians, or auto for what the file says.
  rows: ":"            # The detector rows to reconstruct, such as 100:200.
  centre: auto         # The column on which the rotation axis falls, or auto to find it.
  tilt: auto           # The degrees by which that axis leans, or auto to find them.
  bin: 1               # Averages squares of this many pixels a side. rows and centre stay the detector's.
  width: auto          # The slices' side in pixels, or auto for all that the scan saw.
  region: ":, :"       # The rows and columns to keep of each slice, such as 100:600,200:900.
  outliers: 0.5        # A lone pixel whose transmission is this far above its neighbours' is replaced.
  stripes: auto        # auto removes only the detector's defects, and 0 nothing. A number of columns, such as 21, removes all narrower stripes.
  delta_beta: 0        # The material's delta / beta for Paganin's phase retrieval. 0 leaves it out.
  pixel_size: auto     # A pixel's side at the object in metres, or auto for the file's.
  distance: auto       # For phase retrieval: metres from the object to the detector, or auto likewise.
  energy: auto         # For phase retrieval: the photon energy in keV, or auto likewise.
  window: none         # The filter's window: none, shepp-logan, cosine, hamming, hann or parzen.
  method: auto         # fourier, backprojection, or auto for the faster at this size.
  unit: ""             # The attenuation's unit: 1/cm, 1/mm or 1/m. By default it is for one pixel's length.
  dtype: f32           # f32, u16 to scale that to its range, or u8 for the preview's grey scale.
  range: auto          # For u16: the values that become 0 and 65535, as [low, high]. auto takes the volume's own.
  output: slices.tif   # The slices: .tif, .h5 or .npy. With %05d in the name, a file for each.
  preview: preview.png # A picture of the middle slice.
units:
  scan: read_scan($scan, $format, $irregular, $entry, $flats, $darks, $span, $endpoint, $angle_unit,
                  $rows, $centre, $outliers, $delta_beta, $pixel_size, $distance, $energy, $tilt,
                  $bin, $flats_after)
  tilt:      print(scan.lean)
  sinograms: swapaxes(-log(scan.transmission), 0, 1)
  inset:     ($bin - 1) / 2   # from a bin's first column to its middle
  axis:      select($centre, auto=find_centre(sinograms, scan.angles), otherwise=($centre - inset) / $bin)
  centre:    print(axis * $bin + inset)
  smoothed:  remove_stripes(sinograms, max($stripes, 1), when=$stripes > 1)
  clean:     select($stripes, auto=mend_columns(sinograms, scan.angles, axis), otherwise=smoothed)
  side:      select($width, auto=scan.size, otherwise=$width)
  whole:     fbp(clean, scan.angles, axis, side, $window, $method)
  fourier:   print(whole.fourier)
  pixel:     require(scan.pixel, scan.pixel > 0, 'the scan has no pixel size, which `unit` needs; set `pixel_size`')
  per_unit:  select($unit, ''=1, '1/cm'=0.01 / pixel, '1/mm'=0.001 / pixel, '1/m'=1 / pixel)
  slices:    slice(whole, '..., $region') * per_unit

  # The grey scale comes from the middle slice alone, so the volume is made only once.
  middle: slices[len(slices) // 2]
  black:  quantile(middle, 0.001)
  grey:   (quantile(middle, 0.999) - black) / 255
  show:   write(u8((middle - black) / grey), $preview)

  # A whole number n stands for offset + scale * n.
  ends:   select($range, auto=[min(slices), max(slices)], otherwise=$range)
  offset: select($dtype, u16=ends[0], otherwise=black)
  scale:  select($dtype, u16=(ends[1] - ends[0]) / 65535, otherwise=grey)
  steps:  (slices - offset) / scale
  floats: select($dtype, f32=true, u16=false, u8=false)
  save:   {type: write, when: floats, in: slices, path: $output, attributes: {units: {text: $unit}}}
  save_scaled:
    type: write
    when: not floats
    in: select($dtype, u16=u16(steps), otherwise=u8(steps))
    path: $output
    attributes: {units: {text: $unit}, scale: scale, offset: offset}
