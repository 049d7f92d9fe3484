description: Oscillators that pull each other into step, by the midpoint method.
params: {folder: , steps: }
units:
  start: {type: read, path: $folder/start.npy}
  pace: {type: read, path: $folder/pace.npy}
  swing:
    type: loop
    count: $steps
    carry:
      phase: {start: start, next: phase + 0.01 * (pace + 2 * (y2 * cos(middle) - x2 * sin(middle)))}
    units:
      x1: {type: reduce, in: cos(phase), op: mean}
      y1: {type: reduce, in: sin(phase), op: mean}
      middle: phase + 0.005 * (pace + 2 * (y1 * cos(phase) - x1 * sin(phase)))
      x2: {type: reduce, in: cos(middle), op: mean}
      y2: {type: reduce, in: sin(middle), op: mean}
  save: {type: write, in: swing.phase, path: $folder/result.npy}
