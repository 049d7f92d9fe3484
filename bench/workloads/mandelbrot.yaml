description: The passes for which each point stays near the Mandelbrot set, after NPBench's mandelbrot1.
params: {folder: , steps: }
units:
  xs: {type: read, path: $folder/xs.npy}
  ys: {type: read, path: $folder/ys.npy}
  c: complex(xs, ys)
  orbit:
    type: loop
    count: $steps
    carry:
      z: {start: 0 * c, next: "where(inside, z * z + c, z)"}
      count: {start: i32(0 * real(c)), next: i32(count + inside)}
    units:
      inside: abs(z) < 2
  save: {type: write, in: orbit.count, path: $folder/result.npy}
