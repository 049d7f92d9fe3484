description: >
  Finds the column on which the rotation axis falls in a fan-beam sinogram. Each column moves along the
  angles until its rays are parallel to the others', and `find_centre` does the rest.
attributes:
  in:       {kind: input, help: "The sinogram of absorption, [angles, columns]."}
  angles:   {kind: input, help: "Each row's angle in radians, in order and in nearly even steps."}
  distance: {kind: input, help: "From the source to the detector, in pixels. Below zero for an `orbit` with `reverse`."}
  out:      {kind: output, help: The column.}
units:
  count: len(angles)
  step:  (angles[-1] - angles[0]) / (count - 1)
  shift: atan((arange(size(in, 1)) - size(in, 1) // 2) / distance) / step
  turn:  2 * pi / abs(step)
  place: arange(count)[:, None] - shift
  # Beyond the scan's ends, a whole turn comes round again.
  round_again: where(count > turn - 1.5, place % turn, place)
  held:  clip(round_again, 0, count - 1)
  first: i64(min(floor(held), count - 2))
  bins:  arange(size(in, 1))
  out:   find_centre(in[first, bins] * (first + 1 - held) + in[first + 1, bins] * (held - first), angles)
