millrace: 1
description: >
  Count and measure the objects in a micrograph: smooth it, threshold it, and part the objects
  that touch where they have a neck.
params:
  image:               # One picture, grey or in colour.
  dataset: ""          # The dataset, in an HDF5 file that has several.
  objects: bright      # Whether the objects are `bright` or `dark` against their background.
  sigma: 1             # How much to smooth before the threshold, in pixels. 0 for not at all.
  threshold: otsu      # The grey level that parts objects from background, or `otsu` to find it.
  radius: 1            # Specks and threads narrower than 2 * radius + 1 pixels are dropped.
  neck: 0.8            # Parts objects at necks below this share of their width. 0 parts none.
  holes: 7             # Holes narrower than this are flaws in an object, and make no necks.
  table: objects.csv   # Each object's area and centroid in pixels, and its mean grey level.
  labels: labels.tif   # The label image: 0 for the background, and the objects from 1.
  preview: preview.png # The picture, with each object outlined and tinted.
units:
  raw:      read($image, dataset=$dataset)
  channels: reshape(raw, size(raw, 0), size(raw, 1), -1)
  # A stack is refused here, where it would else pass for a picture of many colours.
  one_picture: reshape(channels, size(raw, 0), size(raw, 1), min(size(channels, 2), 4))
  grey:     mean(one_picture[..., :3], axis=2)

  smooth: gaussian(grey, $sigma)
  level:  select($threshold, otsu=otsu(smooth), otherwise=$threshold)
  mask:   select($objects, bright=smooth > level, dark=smooth <= level)
  solid:  maximum(minimum(mask, size=2 * $radius + 1), size=2 * $radius + 1)

  # Each summit of the depth below the outline marks an object, unless a wide neck leads from it to
  # another. The pixel that is taken off the neck allows for the steps of an outline.
  filled:   binary_fill_holes(solid)
  gaps:     reconstruction(minimum(filled and not solid, size=$holes), filled and not solid)
  body:     filled and not gaps
  depth:    distance_transform_edt(pad(body, [[1, 1], [1, 1]]))[1:-1, 1:-1]
  domes:    reconstruction(max($neck * depth - 1, 0.5 * body), depth, connectivity=1)
  summits:  label(local_maxima(pad(domes, [[1, 1], [1, 1]]), connectivity=1)[1:-1, 1:-1])
  parted:   i32(solid * watershed(-depth, summits, mask=body))
  numbered: {type: select, by: $neck, cases: {0: label(solid)}, otherwise: parted}
  measured: measure(numbered, image=grey)

  count:       print(i64(max(numbered)))
  grey_level:  print(level)
  save_table:  write(measured, $table, columns=[label, area, row, column, mean])
  save_labels: write(numbered, $labels)

  # Each label is a golden angle further round the colour wheel than the one before.
  finite:  where(isfinite(grey), grey, level)
  shade:   ((grey - min(finite)) / (max(finite) - min(finite)))[..., None]
  cover:   where(solid and minimum(numbered, size=3) == maximum(numbered, size=3), 0.25, solid)
  tint:    0.55 + 0.45 * cos(2.4 * (numbered[..., None] % 1024) + [0, 2.1, 4.2])
  picture: u8(255 * (shade + cover[..., None] * (tint - shade)))
  show:    write(picture, $preview)
