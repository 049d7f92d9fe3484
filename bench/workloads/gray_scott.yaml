description: Gray and Scott's reaction and diffusion of two substances, on a torus.
params: {folder: , steps: }
units:
  u0: {type: read, path: $folder/u0.npy}
  v0: {type: read, path: $folder/v0.npy}
  laplace: "[[0.05, 0.2, 0.05], [0.2, -1, 0.2], [0.05, 0.2, 0.05]]"
  feed: 0.04
  kill: 0.058
  react:
    type: loop
    count: $steps
    carry:
      u: {start: u0, next: u + spread_u - reaction + feed * (1 - u)}
      v: {start: v0, next: v + 0.5 * spread_v + reaction - (feed + kill) * v}
    units:
      spread_u: {type: correlate, in: u, weights: laplace, mode: wrap}
      spread_v: {type: correlate, in: v, weights: laplace, mode: wrap}
      reaction: u * v * v
  save: {type: write, in: react.v, path: $folder/result.npy}
