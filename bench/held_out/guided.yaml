description: He, Sun and Tang's guided filter.
params: {folder: }
units:
  guide: {type: read, path: $folder/guide.npy}
  image: {type: read, path: $folder/image.npy}
  box: {type: full, shape: [7, 7], value: 1 / 49}
  mean_guide: {type: correlate, in: guide, weights: box, mode: nearest}
  mean_image: {type: correlate, in: image, weights: box, mode: nearest}
  square: {type: correlate, in: guide * guide, weights: box, mode: nearest}
  product: {type: correlate, in: guide * image, weights: box, mode: nearest}
  slope: (product - mean_guide * mean_image) / (square - mean_guide ** 2 + 0.01)
  mean_slope: {type: correlate, in: slope, weights: box, mode: nearest}
  mean_offset: {type: correlate, in: mean_image - slope * mean_guide, weights: box, mode: nearest}
  save: {type: write, in: mean_slope * guide + mean_offset, path: $folder/result.npy}
