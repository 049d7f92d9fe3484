description: The local maxima of a difference of Gaussians in a volume.
params: {folder: }
units:
  volume: {type: read, path: $folder/volume.npy}
  fine: {type: gaussian, in: volume, sigma: 1, truncate: 3, mode: nearest}
  coarse: {type: gaussian, in: volume, sigma: 1.6, truncate: 3, mode: nearest}
  band: fine - coarse
  highest: {type: maximum, in: band, size: 3}
  peaks: where(band >= highest, band, 0)
  save: {type: write, in: peaks, path: $folder/result.npy}
