description: Harris's corner response of a colour image, after Halide's application.
params: {folder: }
units:
  rgb: {type: read, path: $folder/rgb.npy}
  red: {type: slice, in: rgb, at: "0"}
  green: {type: slice, in: rgb, at: "1"}
  blue: {type: slice, in: rgb, at: "2"}
  grey: 0.299 * red + 0.587 * green + 0.114 * blue
  gx: {type: correlate, in: grey / 12, weights: [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]}
  gy: {type: correlate, in: grey / 12, weights: [[-1, -2, -1], [0, 0, 0], [1, 2, 1]]}
  box: {type: full, shape: [3, 3], value: 1}
  xx: {type: correlate, in: gx * gx, weights: box}
  xy: {type: correlate, in: gx * gy, weights: box}
  yy: {type: correlate, in: gy * gy, weights: box}
  response: xx * yy - xy * xy - 0.04 * (xx + yy) ** 2
  save: {type: write, in: response, path: $folder/result.npy}
