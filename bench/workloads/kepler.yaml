description: Newton's method for Kepler's equation, from mean anomalies and eccentricities.
params: {folder: , steps: }
units:
  mean: {type: read, path: $folder/mean.npy}
  oval: {type: read, path: $folder/oval.npy}
  newton:
    type: loop
    count: $steps
    until: largest < 1e-4
    carry:
      anomaly: {start: 0 * mean + pi, next: anomaly - move}
    units:
      move: (anomaly - oval * sin(anomaly) - mean) / (1 - oval * cos(anomaly))
      largest: {type: reduce, in: abs(move), op: max}
  save: {type: write, in: newton.anomaly, path: $folder/result.npy}
