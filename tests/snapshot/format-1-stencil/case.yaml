units:
  x: {type: read, path: start.npy}
  heat:
    type: loop
    count: 3400
    carry:
      u: {start: x, next: spread + 0.001 * (v - u)}
      v: {start: 1 - x, next: v + 0.001 * (u - v)}
    units:
      spread:
        type: correlate
        in: u
        weights: [[0, 0.001, 0], [0.002, 0.996, 0], [0, 0.001, 0]]
        mode: wrap
  save_u: {type: write, in: heat.u, path: u.npy}
  save_v: {type: write, in: heat.v, path: v.npy}
  passes: {type: print, in: heat.passes}
