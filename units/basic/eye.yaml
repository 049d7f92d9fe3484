description: A matrix with ones on a diagonal, and zeros elsewhere. As `numpy.eye`.
attributes:
  N:     {kind: integer, range: 0.., help: The rows.}
  M:     {kind: integer, range: 0.., optional: true, help: "The columns, by default as many."}
  k:     {kind: integer, default: 0, help: How far the diagonal lies above the main one.}
  dtype: {kind: dtype, default: f32, help: The element type.}
  out:   {kind: output, help: The matrix.}
units:
  columns: select($M, ''=$N, otherwise=$M)
  out:     full([$N, columns], arange($N)[:, None] + $k == arange(columns), $dtype)
