description: Maxwell's equations on a staggered grid, driven along one edge, after PolyBench's fdtd-2d.
params: {folder: , steps: }
units:
  ex0: {type: read, path: $folder/ex0.npy}
  ey0: {type: read, path: $folder/ey0.npy}
  hz0: {type: read, path: $folder/hz0.npy}
  drive: {type: read, path: $folder/drive.npy}
  march:
    type: loop
    count: $steps
    counter: t
    carry:
      ex: {start: ex0, next: new_ex}
      ey: {start: ey0, next: new_ey}
      hz: {start: hz0, next: hz - 0.7 * whole_curl}
    units:
      source: {type: take, in: drive, indices: t}
      top: {type: full, shape: [1, "size(ey, 1)"], value: source}
      hz_down: {type: correlate, in: hz, weights: [[-1], [1]]}
      below: {type: slice, in: ey - 0.5 * hz_down, at: "1:"}
      new_ey: {type: concat, in: [top, below]}
      hz_across: {type: correlate, in: hz, weights: [-1, 1], mode: nearest}
      new_ex: ex - 0.5 * hz_across
      ex_right: {type: slice, in: new_ex, at: ":-1, 1:"}
      ex_here: {type: slice, in: new_ex, at: ":-1, :-1"}
      ey_below: {type: slice, in: new_ey, at: "1:, :-1"}
      ey_here: {type: slice, in: new_ey, at: ":-1, :-1"}
      whole_curl: {type: pad, in: ex_right - ex_here + ey_below - ey_here, width: [[0, 1], [0, 1]]}
  save: {type: write, in: march.hz, path: $folder/result.npy}
