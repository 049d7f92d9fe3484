description: The nonlinear Schrödinger equation, by the split-step Fourier method.
params: {folder: , steps: }
units:
  start: {type: read, path: $folder/start.npy}
  potential: {type: read, path: $folder/potential.npy}
  drift: {type: read, path: $folder/drift.npy}
  march:
    type: loop
    count: $steps
    carry:
      psi: {start: start, next: drifted}
    units:
      kicked: psi * exp(-0.05j * (potential + abs(psi) ** 2))
      spectrum: {type: fft, in: kicked, axes: [0, 1]}
      drifted: {type: fft, in: spectrum * drift, axes: [0, 1], inverse: true}
  save: {type: write, in: abs(march.psi) ** 2, path: $folder/result.npy}
