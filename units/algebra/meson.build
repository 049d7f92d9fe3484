sources += files(
  'matmul.c',
  'product_cpu.c',
  'product_gpu.c',
  'product_launch.c',
  'product_tuning.c',
)
