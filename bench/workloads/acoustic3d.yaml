description: Sound in a varying medium, to eighth order in space, with Ricker wavelets as sources.
params: {folder: , steps: }
units:
  start: {type: read, path: $folder/start.npy}
  courant: {type: read, path: $folder/courant.npy}
  emitters: {type: read, path: $folder/emitters.npy}
  taps: "[-1/560, 8/315, -1/5, 8/5, -205/72, 8/5, -1/5, 8/315, -1/560]"
  taps_y: {type: reshape, in: taps, shape: [9, 1]}
  taps_z: {type: reshape, in: taps, shape: [9, 1, 1]}
  march:
    type: loop
    count: $steps
    counter: t
    carry:
      now: {start: start, next: 2 * now - old + courant ** 2 * (xx + yy + zz + ricker * emitters)}
      old: {start: start, next: now}
    units:
      xx: {type: correlate, in: now, weights: taps, mode: constant}
      yy: {type: correlate, in: now, weights: taps_y, mode: constant}
      zz: {type: correlate, in: now, weights: taps_z, mode: constant}
      phase: (0.15 * (t - 15)) ** 2
      ricker: (1 - 2 * phase) * exp(-phase)
  save: {type: write, in: march.now, path: $folder/result.npy}
