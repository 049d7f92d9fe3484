millrace: 1
description: >
  Reconstruct a cone-beam, fan-beam or laminography scan, from Data Exchange, NeXus or TIFF files to slices and
  a preview. It corrects the projections as `reconstruct` does, finds the rotation axis and its tilt, and runs FDK or an
  iterative method. Short scans and offset detectors need no setting.
params:
  scan:                # The HDF5 file, or a folder or glob of the projections' TIFF files.
  source_distance:     # From the source to the axis in metres, or parallel.
  detector_distance: 0 # From the axis on to the detector, in metres.
  pixel_size:          # The side of a detector's pixel, in metres.
  laminography: 0      # The degrees by which the beam leaves the slices' plane. 0 is ordinary CT.
  centre: auto         # The column on which the rotation axis falls, or auto to find it.
  middle_row: auto     # The row that the central ray meets, or auto for the detector's middle.
  tilt: auto           # The degrees by which the axis leans on the detector, or auto to find them in a whole turn.
  reverse: false       # Whether the sample's side that faces the source moves towards column 0.
  format: auto         # exchange (Data Exchange), nexus (NXtomo), tiff, or auto to find out.
  irregular: false     # Whether to stack files even if their names are no unbroken series.
  entry: ""            # The NXtomo group, where a NeXus file has several.
  flats: ""            # A file, folder or glob of flat frames, or none for corrected projections.
  flats_after: ""      # Flat frames from after the scan, or half for the second half of the flats.
  darks: ""            # The same for dark frames, or none to do without.
  span: auto           # The degrees that even steps cover, or auto for the stored angles. TIFF files need it.
  endpoint: false      # Whether the last projection is at the very end of the span.
  angle_unit: auto     # The stored angles' unit: degrees, radians, or auto for what the file says.
  outliers: 0.5        # A lone pixel whose transmission is this far above its neighbours' is replaced.
  stripes: auto        # auto removes only the detector's defects, and 0 nothing. A number of columns, such as 21, removes all narrower stripes.
  bin: 1               # Averages squares of this many pixels a side. centre and middle_row stay the detector's.
  delta_beta: 0        # The material's delta / beta for Paganin's phase retrieval. 0 leaves it out.
  energy: auto         # For that: the photon energy in keV, or auto for the file's.
  width: auto          # The slices' side in voxels, or auto for all that the scan saw.
  slices: auto         # The number of slices, around the middle, or auto for one a detector row.
  method: fdk          # fdk, or one that iterates: sirt, cgls or tv.
  window: none         # For fdk: none, shepp-logan, cosine, hamming, hann or parzen.
  passes: ""           # The number of iterations: by default 100 for sirt, 20 for cgls and 200 for tv.
  smoothing: 0.02      # For tv: the penalty, as a share of the mean absorption.
  region: ":, :"       # The rows and columns to keep of each slice, such as 100:600,200:900.
  unit: ""             # The attenuation's unit: 1/cm, 1/mm or 1/m. By default it is for one voxel's length.
  dtype: f32           # f32, or u16 to scale that to its range.
  range: auto          # For u16: the values that become 0 and 65535, as [low, high]. auto takes the volume's own.
  output: slices.tif   # The slices: .tif, .h5 or .npy. With %05d in the name, a file for each.
  preview: preview.png # A picture of the middle slice.
units:
  # A cone's fringes are those of a parallel beam, with lengths divided by the magnification.
  larger:   select($source_distance, parallel=1, otherwise=abs(1 + $detector_distance / max($source_distance, 1e-30)))
  beyond:   require($detector_distance, $detector_distance > 0 or $delta_beta == 0, 'phase retrieval needs `detector_distance`')
  scan:     read_scan($scan, $format, $irregular, $entry, $flats, $darks, $span, $endpoint, $angle_unit,
                      centre=$centre, outliers=$outliers, flats_after=$flats_after, bin=$bin, tilt=$tilt, cone=true,
                      delta_beta=$delta_beta, pixel_size=abs($pixel_size) / larger, distance=abs(beyond) / larger,
                      energy=$energy)
  tilt:     print(scan.lean)
  measured: -log(scan.transmission)
  rows:     size(measured, 1)
  inset:    ($bin - 1) / 2   # from a bin's first pixel to its middle
  row:      (select($middle_row, auto=rows * $bin // 2, otherwise=$middle_row) - inset) / $bin
  geometry: orbit(scan.angles, $source_distance, $detector_distance, $pixel_size * $bin, tilt=radians($laminography),
                  offset=(row - rows // 2, 0), reverse=$reverse)

  # Rays that are opposite each other lie in the orbit's plane. Those of a tilted beam match only in sum.
  band:  where($laminography == 0, 0, rows)
  level: mean(measured[:, i64(max(row - band, 0)):i64(row + band) + 1], axis=1)
  far:   select($source_distance, parallel=inf, otherwise=$source_distance / geometry.voxel)
  found: find_fan_centre(level, scan.angles, where($reverse, -far, far))
  axis:  select($centre, auto=found, otherwise=($centre - inset) / $bin)
  centre: print(axis * $bin + inset)

  sinograms: swapaxes(measured, 0, 1)
  smoothed:  remove_stripes(sinograms, max($stripes, 1), when=$stripes > 1)
  clean:     swapaxes(select($stripes, auto=mend_columns(sinograms, scan.angles, axis), otherwise=smoothed), 0, 1)
  side:      select($width, auto=scan.size, otherwise=$width)
  depth:     select($slices, auto=rows, otherwise=$slices)
  direct:    fdk(clean, geometry, axis, side, depth, $window)
  volume:    select($method, fdk=direct, sirt=sirt(clean, geometry, axis, side, depth, $passes),
                    cgls=cgls(clean, geometry, axis, side, depth, $passes),
                    tv=tv_reconstruct(clean, geometry, $smoothing * mean(clean), axis, side, depth, $passes))
  voxel:     print(geometry.voxel)
  per_metre: select($unit, ''=geometry.voxel, '1/cm'=0.01, '1/mm'=0.001, '1/m'=1)
  kept:      slice(volume, '..., $region') * (per_metre / geometry.voxel)

  # A whole number n stands for offset + scale * n.
  ends:   select($range, auto=[min(kept), max(kept)], otherwise=$range)
  scale:  (ends[1] - ends[0]) / 65535
  floats: select($dtype, f32=true, u16=false)
  save: &slices
    type: write
    when: floats
    in: kept
    path: $output
    axes: zyx
    voxel_size: geometry.voxel * [1e6, 1e6, 1e6]
    voxel_unit: um
    attributes: {units: {text: $unit}}
  save_scaled:
    <<: *slices
    when: not floats
    in: u16((kept - ends[0]) / scale)
    attributes: {units: {text: $unit}, scale: scale, offset: "ends[0]"}

  middle: kept[depth // 2]
  black:  quantile(middle, 0.001)
  show:   write(u8((middle - black) * 255 / (quantile(middle, 0.999) - black)), $preview)
