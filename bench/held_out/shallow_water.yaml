description: The shallow water equations on a torus, by Lax and Friedrichs's scheme. Shows the energy.
params: {folder: , steps: , every: }
units:
  depth: {type: read, path: $folder/depth.npy}
  flow:
    type: loop
    count: $steps
    counter: step
    carry:
      h: {start: depth, next: h_mean - 0.04 * (h_x + h_y)}
      hu: {start: 0 * depth, next: hu_mean - 0.04 * (hu_x + hu_y)}
      hv: {start: 0 * depth, next: hv_mean - 0.04 * (hv_x + hv_y)}
    units:
      pressure: 4.905 * h * h
      h_mean: &mean
        type: correlate
        in: h
        weights: [[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]]
        mode: wrap
      h_x: &across {type: correlate, in: hu, weights: [-1, 0, 1], mode: wrap}
      h_y: &down {type: correlate, in: hv, weights: [[-1], [0], [1]], mode: wrap}
      hu_mean: {<<: *mean, in: hu}
      hu_x: {<<: *across, in: hu * hu / h + pressure}
      hu_y: {<<: *down, in: hu * hv / h}
      hv_mean: {<<: *mean, in: hv}
      hv_x: {<<: *across, in: hu * hv / h}
      hv_y: {<<: *down, in: hv * hv / h + pressure}
      energy: {type: reduce, in: pressure + 0.5 * (hu * hu + hv * hv) / h, op: mean}
      show: {type: print, in: energy, when: step % $every == 0}
  save: {type: write, in: flow.h, path: $folder/result.npy}
