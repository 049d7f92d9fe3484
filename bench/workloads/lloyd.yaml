description: Lloyd's iteration for k-means.
params: {folder: , steps: }
units:
  points: {type: read, path: $folder/points.npy}
  guess: {type: read, path: $folder/guess.npy}
  each: {type: slice, in: points, at: ":, None"}
  settle:
    type: loop
    count: $steps
    carry:
      centres: {start: guess, next: "sums / max(members, 1)"}
    units:
      distance: {type: reduce, in: (each - centres) ** 2, op: sum, axis: -1, keepdims: true}
      least: {type: reduce, in: distance, op: min, axis: 1, keepdims: true}
      belongs: f32(distance == least)
      sums: {type: reduce, in: belongs * each, op: sum, axis: 0}
      members: {type: reduce, in: belongs, op: sum, axis: 0}
  save: {type: write, in: settle.centres, path: $folder/result.npy}
