description: A three-point average with fixed ends, after PolyBench's jacobi-1d.
params: {folder: , steps: }
units:
  rod: {type: read, path: $folder/rod.npy}
  relax:
    type: loop
    count: $steps
    carry:
      a: {start: rod, next: joined}
    units:
      left: {type: slice, in: a, at: ":-2"}
      middle: {type: slice, in: a, at: "1:-1"}
      right: {type: slice, in: a, at: "2:"}
      head: {type: slice, in: a, at: ":1"}
      tail: {type: slice, in: a, at: "-1:"}
      inner: 0.33333 * (left + middle + right)
      joined: {type: concat, in: [head, inner, tail]}
  save: {type: write, in: relax.a, path: $folder/result.npy}
