description: Power iteration for a matrix's leading eigenvector.
params: {folder: , steps: }
units:
  a: {type: read, path: $folder/a.npy}
  guess: {type: read, path: $folder/guess.npy}
  turn:
    type: loop
    count: $steps
    carry:
      v: {start: guess, next: image / sqrt(square)}
    units:
      image: {type: matmul, a: a, b: v}
      square: {type: reduce, in: image * image, op: sum}
  save: {type: write, in: turn.v, path: $folder/result.npy}
