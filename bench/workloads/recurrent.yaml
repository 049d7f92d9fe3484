description: A gated recurrent layer, along a batch of sequences.
params: {folder: , steps: }
units:
  signal: {type: read, path: $folder/signal.npy}
  gates: {type: read, path: $folder/gates.npy}
  weights: {type: read, path: $folder/weights.npy}
  start: {type: read, path: $folder/start.npy}
  along:
    type: loop
    count: $steps
    counter: t
    carry:
      state: {start: start, next: state + opening * (tanh(mixed + now) - state)}
    units:
      now: {type: take, in: signal, indices: t}
      gating: {type: matmul, a: state, b: gates}
      opening: 1 / (1 + exp(now - gating))
      mixed: {type: matmul, a: opening * state, b: weights}
  save: {type: write, in: along.state, path: $folder/result.npy}
