description: >
  A convolution layer along 1 to 3 axes. As PyTorch's `conv2d` and its like, which do not flip the weights.
attributes:
  in:       {kind: input, help: "[batch, channels, ...]."}
  weights:  {kind: input, help: "[outputs, channels, ...], with as many axes."}
  bias:     {kind: input, optional: true, help: "[outputs]."}
  stride:   {kind: integers, default: 1, range: 1.., help: "From one window to the next. One number, or one for each axis."}
  padding:  {kind: integers, default: 0, range: 0.., help: "Zeros at both ends, likewise."}
  dilation: {kind: integers, default: 1, range: 1.., help: "From one tap to the next, likewise."}
  out:      {kind: output, help: "[batch, outputs, ...]."}
units:
  fitting: require(weights, weights.ndim == in.ndim and size(weights, 1) == size(in, 1),
                   'the weights must be [outputs, channels, ...], with the channels and the number of axes of the input')
  windows: unfold(in, fitting.shape[2:], $stride, $padding, $dilation)
  sums:    einsum('ock,nck...->no...', fitting.reshape(len(weights), size(in, 1), -1), windows)
  out:     select($bias, ''=sums, otherwise=moveaxis(moveaxis(sums, 1, -1) + bias, -1, 1))
