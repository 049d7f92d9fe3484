description: >
  Reconstructs by conjugate gradients on the least-squares problem. It needs far fewer passes than `sirt`,
  but cannot hold the attenuation above zero.
attributes:
  in:      {kind: input, help: "Projections of absorption, as for `project_adjoint`."}
  angles:  {kind: input, help: "As for `project`: angles, or vectors."}
  centre:  {kind: input, optional: true, help: As for `project`.}
  size:    {kind: integers, optional: true, help: As for `project_adjoint`.}
  slices:  {kind: integer, optional: true, help: As for `project_adjoint`.}
  passes:  {kind: integer, default: 20, range: 0.., help: "More sharpen the slices, and bring up noise."}
  weights: {kind: input, default: 1, help: How much each ray counts. It broadcasts against the projections.}
  out:     {kind: output, help: The slices as floats.}
units:
  axis:  select($centre, ''=size(in, -1) // 2, otherwise=centre)
  # With plain angles, each slice is a problem of its own.
  solid: angles.ndim == 2
  first: project_adjoint(weights * in, angles, axis, $size, $slices)
  solve:
    type: loop
    count: $passes
    carry:
      x:      {start: zeros_like(first), next: x + step * way}
      misfit: {start: in * 1.0, next: left}
      way:    {start: first, next: "slope + where(before > 0, after / before, 0) * way"}
      before: {start: "sum(sum(first ** 2, (-2, -1), keepdims=true), keepdims=true, when=solid)", next: after}
    units:
      seen:  project(way, angles, axis, size(in, -1), size(in, -2))
      curve: sum(sum(weights * seen ** 2, (-2, -1), keepdims=true), keepdims=true, when=solid)
      step:  where(curve > 0, before / curve, 0)
      left:  misfit - step * seen
      slope: project_adjoint(weights * left, angles, axis, $size, $slices)
      after: sum(sum(slope ** 2, (-2, -1), keepdims=true), keepdims=true, when=solid)
  out: solve.x
