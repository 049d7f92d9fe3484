description: The correlation of each pair of a table's columns, after PolyBench's.
params: {folder: }
units:
  table: {type: read, path: $folder/table.npy}
  mean: {type: reduce, in: table, op: mean, axis: 0}
  spread: {type: reduce, in: table, op: std, axis: 0}
  scaled: (table - mean) / spread
  turned: {type: transpose, in: scaled}
  products: {type: matmul, a: turned, b: scaled}
  save: {type: write, in: "products / size(table, 0)", path: $folder/result.npy}
