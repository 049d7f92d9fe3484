description: A few hundred bodies under gravity, by leapfrog steps.
params: {folder: , steps: }
units:
  places: {type: read, path: $folder/places.npy}
  speeds: {type: read, path: $folder/speeds.npy}
  move:
    type: loop
    count: $steps
    carry:
      place: {start: places, next: place + 0.001 * faster}
      speed: {start: speeds, next: faster}
    units:
      each: {type: slice, in: place, at: ":, None"}
      apart: place - each
      square: {type: reduce, in: apart * apart, op: sum, axis: -1, keepdims: true}
      pull: {type: reduce, in: apart / ((square + 0.1) * sqrt(square + 0.1)), op: mean, axis: 1}
      faster: speed + 0.001 * pull
  save: {type: write, in: move.place, path: $folder/result.npy}
