sources += files(
  'eigh.c',
  'lstsq.c',
  'matmul.c',
  'matrices.c',
  'product_cpu.c',
  'product_gpu.c',
  'product_launch.c',
  'product_tensor.c',
  'product_tuning.c',
  'solve.c',
)
