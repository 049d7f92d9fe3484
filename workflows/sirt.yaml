millrace: 1
description: >
  Reconstruct from few projections by SIRT, the simultaneous iterative reconstruction technique, or by
  CGLS or a total-variation method. Without a scan it simulates one of a phantom, and prints the
  root-mean-square errors of the result and of filtered backprojection.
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
  tilt: auto           # The degrees by which that axis leans, or auto to find them.
  size: 256            # The phantom's side, in pixels.
  angles: 30           # The number of the phantom's projections, over half a turn.
  method: sirt         # sirt, cgls for conjugate gradients, or tv for least total variation.
  passes: 200          # The number of iterations. More sharpen the slices, and bring up noise. cgls needs about 20.
  positive: true       # For sirt and tv: whether to hold the attenuation at zero or above.
  smoothing: 0.02      # For tv: the penalty, as a share of a sinogram's mean.
  output: slices.tif   # The slices: .tif, .h5 or .npy.
  preview: preview.png # A picture of the middle slice: filtered backprojection left, the result right.
units:
  scan: read_scan($scan, $format, $irregular, $entry, $flats, $darks, $span, $endpoint, $angle_unit,
                  $rows, $centre, tilt=$tilt)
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
  pivot:    axis + margin
  penalty:  $smoothing * mean(extended, axis=(1, 2), keepdims=true)
  solved:   select($method, sirt=sirt(extended, theta, pivot, wider, None, $passes, weights, $positive),
                   cgls=cgls(extended, theta, pivot, wider, None, $passes, weights),
                   tv=tv_reconstruct(extended, theta, penalty, pivot, wider, None, $passes, weights, $positive))
  result:   solved[:, margin:margin + side, margin:margin + side]
  save:     write(result, $output)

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
