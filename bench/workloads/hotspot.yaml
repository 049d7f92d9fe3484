description: A chip's temperature under a map of power, after Rodinia's HotSpot. Shows the peak as it goes.
params: {folder: , steps: , every: }
units:
  start: {type: read, path: $folder/start.npy}
  power: {type: read, path: $folder/power.npy}
  warm:
    type: loop
    count: $steps
    counter: step
    carry:
      t: {start: start, next: later}
    units:
      down: {type: correlate, in: t, weights: [[1], [-2], [1]]}
      across: {type: correlate, in: t, weights: [1, -2, 1]}
      later: t + 0.5 * (power + 0.3 * down + 0.4 * across + 0.02 * (25 - t))
      peak: {type: reduce, in: later, op: max}
      show: {type: print, in: peak, when: (step + 1) % $every == 0}
  save: {type: write, in: warm.t, path: $folder/result.npy}
