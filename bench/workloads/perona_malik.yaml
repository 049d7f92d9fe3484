description: Perona and Malik's diffusion, which smooths an image and keeps its edges.
params: {folder: , steps: }
units:
  image: {type: read, path: $folder/image.npy}
  smooth:
    type: loop
    count: $steps
    carry:
      u: {start: image, next: u + 0.2 * (flow_n + flow_s + flow_w + flow_e)}
    units:
      padded: {type: pad, in: u, width: 1, mode: nearest}
      north: {type: slice, in: padded, at: ":-2, 1:-1"}
      south: {type: slice, in: padded, at: "2:, 1:-1"}
      west: {type: slice, in: padded, at: "1:-1, :-2"}
      east: {type: slice, in: padded, at: "1:-1, 2:"}
      flow_n: (north - u) * exp(-((north - u) / 0.25) ** 2)
      flow_s: (south - u) * exp(-((south - u) / 0.25) ** 2)
      flow_w: (west - u) * exp(-((west - u) / 0.25) ** 2)
      flow_e: (east - u) * exp(-((east - u) / 0.25) ** 2)
  save: {type: write, in: smooth.u, path: $folder/result.npy}
