millrace: 1
description: >
  Count and measure the objects in a micrograph: smooth it, threshold it, and label what is
  connected. Objects that touch count as one.
params:
  image:               # One picture, grey or in colour.
  dataset: ""          # The dataset, in an HDF5 file that has several.
  objects: bright      # Whether the objects are `bright` or `dark` against their background.
  sigma: 1             # How much to smooth before the threshold, in pixels. 0 for not at all.
  threshold: otsu      # The grey level that parts objects from background, or `otsu` to find it.
  radius: 1            # Specks and threads narrower than 2 * radius + 1 pixels are dropped.
  table: objects.csv   # Each object's area and centroid in pixels, and its mean grey level.
  labels: labels.tif   # The label image: 0 for the background, and the objects from 1.
  preview: preview.png # The picture, with each object outlined and tinted.
units:
  raw:      {type: read, path: $image, dataset: $dataset}
  channels: {type: reshape, in: raw, shape: ["size(raw, 0)", "size(raw, 1)", -1]}
  # A stack is refused here, where it would else pass for a picture of many colours.
  one_picture:
    type: reshape
    in: channels
    shape: ["size(raw, 0)", "size(raw, 1)", "min(size(channels, 2), 4)"]
  colours:  {type: slice, in: one_picture, at: "..., :3"}
  grey:     {type: reduce, in: colours, op: mean, axis: 2}

  smooth:   {type: gaussian, in: grey, sigma: $sigma}
  found:    {type: otsu, in: smooth}
  level:    {type: select, by: $threshold, cases: {otsu: found}, otherwise: $threshold}
  mask:     {type: select, by: $objects, cases: {bright: smooth > level, dark: smooth <= level}}
  cores:    {type: minimum, in: mask, size: 2 * $radius + 1}
  solid:    {type: maximum, in: cores, size: 2 * $radius + 1}
  numbered: {type: label, in: solid}
  measured: {type: measure, in: numbered, image: grey}

  count:       {type: print, in: numbered.count}
  grey_level:  {type: print, in: level}
  save_table:  {type: write, in: measured, path: $table, columns: [label, area, row, column, mean]}
  save_labels: {type: write, in: numbered, path: $labels}

  # Each label is a golden angle further round the colour wheel than the one before.
  low:     {type: reduce, in: "where(isfinite(grey), grey, level)", op: min}
  high:    {type: reduce, in: "where(isfinite(grey), grey, level)", op: max}
  inner:   {type: minimum, in: solid, size: 3}
  shade:   {type: reshape, in: (grey - low) / (high - low), shape: [-1, "size(raw, 1)", 1]}
  number:  {type: reshape, in: numbered, shape: [-1, "size(raw, 1)", 1]}
  cover:   {type: reshape, in: "where(inner, 0.25, solid)", shape: [-1, "size(raw, 1)", 1]}
  tint:    0.55 + 0.45 * cos(2.4 * (number % 1024) + [0, 2.1, 4.2])
  picture: u8(255 * (shade + cover * (tint - shade)))
  show:    {type: write, in: picture, path: $preview}
