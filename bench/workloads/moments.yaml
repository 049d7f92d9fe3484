description: A volume's range, mean, deviation, skewness and kurtosis.
params: {folder: }
units:
  volume: {type: read, path: $folder/volume.npy}
  least: {type: reduce, in: volume, op: min}
  most: {type: reduce, in: volume, op: max}
  mean: {type: reduce, in: volume, op: mean}
  spread: {type: reduce, in: volume, op: std}
  score: (volume - mean) / spread
  skewness: {type: reduce, in: score ** 3, op: mean}
  kurtosis: {type: reduce, in: score ** 4, op: mean}
  summary: "[least, most, mean, spread, skewness, kurtosis]"
  save: {type: write, in: summary, path: $folder/result.npy}
