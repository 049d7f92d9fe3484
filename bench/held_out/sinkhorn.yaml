description: Sinkhorn's scaling of rows and columns, for optimal transport.
params: {folder: , steps: }
units:
  cost: {type: read, path: $folder/cost.npy}
  gibbs: exp(-cost / 0.05)
  ones_u: {type: full, shape: ["size(cost, 0)", 1], value: 1}
  ones_v: {type: full, shape: ["size(cost, 1)"], value: 1}
  balance:
    type: loop
    count: $steps
    carry:
      u: {start: ones_u, next: 1 / rows}
      v: {start: ones_v, next: 1 / columns}
    units:
      rows: {type: reduce, in: gibbs * v, op: mean, axis: 1, keepdims: true}
      columns: {type: reduce, in: gibbs * (1 / rows), op: mean, axis: 0}
  save: {type: write, in: balance.u * gibbs * balance.v, path: $folder/result.npy}
