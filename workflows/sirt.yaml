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
  scan: read_scan($scan, $format, $irregular, $entry, $flats, $darks, $span, $endpoint, $angle_unit,
                  $rows, $centre)
  measured:  swapaxes(-log(scan.transmission), 0, 1)
  phantom:   phantom([1, $size, $size])
  theta:     select($scan, ''=linspace(0, pi, $angles, endpoint=false), otherwise=scan.angles)
  estimate:  select($scan, ''=$size // 2, otherwise=find_centre(measured, theta))
  axis:      select($centre, auto=estimate, otherwise=$centre)
  sinograms: select($scan, ''=project(phantom, theta, axis), otherwise=mend_columns(measured, theta, axis))
  side:      select($scan, ''=$size, otherwise=scan.size)
  margin:    select($scan, ''=0, otherwise=scan.beyond)

  # A sample that is wider than the slices is solved for on a larger field, from extended rows.
  extended: extend_rows(sinograms, margin)
  weights:  ray_weights(theta, size(sinograms, 2), axis, margin)
  wider:    side + 2 * margin
  bins:     size(extended, 2)
  pivot:    axis + margin

  # Each ray's misfit is divided by the ray's length, and each pixel takes the mean over its rays.
  lengths:  project(ones([wider, wider]), theta, pivot, bins)
  coverage: backproject((lengths > 0) * weights, theta, pivot, wider)
  sirt:
    type: loop
    count: $passes
    carry:
      slices:
        start: zeros([len(sinograms), wider, wider])
        next:  where($positive, max(better, 0), better)
    units:
      misfit: weights * (extended - project(slices, theta, pivot, bins)) / max(lengths, 1)
      spread: backproject(where(lengths > 0, misfit, 0), theta, pivot, wider)
      better: slices + where(coverage > 1e-4, spread / coverage, 0)
  result: sirt.slices[:, margin:margin + side, margin:margin + side]
  save:   write(result, $output)

  direct:   fbp(sinograms[len(sinograms) // 2], theta, axis, side)
  iterated: result[len(sinograms) // 2]
  show:     write(u8(concat([direct, iterated], axis=1) * 255 / max(iterated)), $preview)

  # The errors leave out the corners, which not every angle sees.
  has_truth:  select($scan, ''=true, otherwise=false)
  truth:      select($scan, ''=phantom, otherwise=0)
  x:          linspace(-1, 1, side, endpoint=false)
  seen:       hypot(x, x[:, None]) < 1
  fbp_error:  print(sqrt(mean(seen * (direct - truth) ** 2)), when=has_truth)
  sirt_error: print(sqrt(mean(seen * (iterated - truth) ** 2)), when=has_truth)
