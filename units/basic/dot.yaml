description: >
  The product of vectors or matrices. As `numpy.dot`, in the types of `matmul`. For a scalar use `*`, and for a
  stack of matrices on the right use `@` or `einsum`.
attributes:
  a:   {kind: input, help: "The left operand, [..., k]."}
  b:   {kind: input, help: "The right operand, [k, n] or [k]."}
  out: {kind: output, help: The product.}
units:
  out: a @ require(b, b.ndim <= 2, 'for a stack of matrices on the right, write a @ b or use einsum')
