description: The product of each element of one array with each of another. As `numpy.outer`.
attributes:
  a:   {kind: input, help: The factors of the rows. They are flattened first.}
  b:   {kind: input, help: The factors of the columns. They are flattened first.}
  out: {kind: output, help: The products.}
units:
  out: a.reshape(a.size, 1) * b.reshape(1, b.size)
