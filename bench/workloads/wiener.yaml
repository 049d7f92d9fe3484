description: Wiener's deconvolution of each frame of a stack, written with complex transforms.
params: {folder: }
units:
  frames:   read('$folder/frames.npy')
  response: read('$folder/response.npy')
  sharp:    real(ifft2(fft2(frames) * (conj(response) / (abs(response) ** 2 + 0.01))))
  save:     write(sharp, '$folder/result.npy')
