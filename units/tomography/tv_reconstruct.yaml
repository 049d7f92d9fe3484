description: >
  Reconstructs from few or noisy views, and favours even regions with sharp edges. It minimises half the sum of
  the weighted squared misfits plus `penalty` times the total variation, by the preconditioned method of Pock and
  Chambolle (2011). The variation is within each slice for plain angles, and in the volume for vectors.
attributes:
  in:       {kind: input, help: "Projections of absorption, as for `project_adjoint`."}
  angles:   {kind: input, help: "As for `project`: angles, or vectors."}
  penalty:  {kind: input, help: "The weight of the variation. Try a fiftieth of the mean of `in`, and more for noisy data."}
  centre:   {kind: input, optional: true, help: As for `project`.}
  size:     {kind: integers, optional: true, help: As for `project_adjoint`.}
  slices:   {kind: integer, optional: true, help: As for `project_adjoint`.}
  passes:   {kind: integer, default: 200, range: 0.., help: More come closer to the minimum.}
  weights:  {kind: input, default: 1, help: How much each ray counts. It broadcasts against the projections.}
  positive: {kind: flag, default: true, help: Whether to hold the attenuation at zero or above.}
  out:      {kind: output, help: The slices as floats.}
units:
  bins:    size(in, -1)
  rows:    size(in, -2)
  axis:    select($centre, ''=bins // 2, otherwise=centre)
  solid:   angles.ndim == 2 and in.ndim == 3
  blank:   zeros_like(project_adjoint(in, angles, axis, $size, $slices))
  lengths: max(project(blank + 1, angles, axis, bins, rows), 1e-6)
  balance: len(angles) / 8
  pace:    1 / (project_adjoint(ones_like(lengths), angles, axis, $size, $slices) + 6 * balance)
  # Differences stop at the last voxel. So the duals are zero there, and may roll round.
  has_x:   arange(size(blank, -1)) < size(blank, -1) - 1
  has_y:   (arange(size(blank, -2)) < size(blank, -2) - 1)[:, None]
  has_z:   arange(len(blank)) < len(blank) - 1
  solve:
    type: loop
    count: $passes
    carry:
      x:     {start: blank, next: better}
      ahead: {start: blank, next: 2 * better - x}
      dual:  {start: zeros_like(lengths), next: pull}
      qx:    {start: blank, next: px * shrink}
      qy:    {start: blank, next: py * shrink}
      qz:    {start: blank, next: pz * shrink}
    units:
      misfit: project(ahead, angles, axis, bins, rows) - in
      pull:   weights * (dual * lengths + misfit) / (weights * lengths + 1)
      px:     qx + balance / 2 * has_x * (roll(ahead, -1, -1) - ahead)
      py:     qy + balance / 2 * has_y * (roll(ahead, -1, -2) - ahead)
      pz:     qz + balance / 2 * (has_z * (roll(ahead, -1, 0, when=solid) - ahead).T).T
      steep:  sqrt(px ** 2 + py ** 2 + pz ** 2)
      shrink: where(steep > penalty, penalty / steep, 1)
      smooth: roll(px * shrink, 1, -1) + roll(py * shrink, 1, -2) + roll(pz * shrink, 1, 0, when=solid)
              - (px + py + pz) * shrink
      moved:  x - pace * (project_adjoint(pull, angles, axis, $size, $slices) + smooth)
      better: where($positive, max(moved, 0), moved)
  out: solve.x
