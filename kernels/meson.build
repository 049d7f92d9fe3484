# `#include "kernels/NAME.h"` gives the text of NAME.cl as NAME_source.
embed = find_program('embed')
embedded = []
foreach file : [
  'backproject.cl',
  'backproject_cpu.cl',
  'fft.cl',
  'fft_butterflies.cl',
  'fft_lines.cl',
  'fft_stage.cl',
  'operations.cl',
  'phantom.cl',
  'project.cl',
  'project_layout.cl',
  'product.cl',
  'product_direct.cl',
  'product_packed.cl',
  'product_tiled.cl',
  'prelude/common.cl',
  'prelude/cuda.cl',
  'prelude/opencl.cl',
  'random.cl',
  'window.cl',
  'window_fold.cl',
  'keys.cl',
  'median.cl',
]
  embedded += custom_target(input: file, output: '@BASENAME@.h',
    command: [embed, '@INPUT@', '@OUTPUT@'])
endforeach
