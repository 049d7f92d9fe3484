description: Sharpens the brightness of a photograph with interleaved colours, after Halide's unsharp.
params: {folder: }
units:
  photo: {type: read, path: $folder/photo.npy}
  rgb: photo / 255
  grey: {type: reduce, in: "rgb * [0.299, 0.587, 0.114]", op: sum, axis: -1}
  blurred: {type: gaussian, in: grey, sigma: 1.5, mode: nearest}
  gain: {type: slice, in: (2 * grey - blurred) / grey, at: "..., None"}
  sharp: clip(rgb * gain, 0, 1)
  save: {type: write, in: sharp, path: $folder/result.npy}
