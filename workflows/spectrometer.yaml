millrace: 1
description: >
  Turn raw complex samples into power spectra: window, Fourier transform, power and integration.
  The power is a density, in squared sample units for each hertz, from the lowest frequency to the
  highest. Samples that do not fill a last spectrum are left out.
params:
  samples:             # A .raw or .bin file of pairs, real then imaginary; or a complex .npy file.
  dtype: f32           # A raw number's type: i8, u8 (about 127.5), i16, f32 or f64. complex for .npy.
  offset: 0            # The bytes to skip at the start of a raw file.
  channels: 1024       # The length of the transform.
  integrate: 16        # The transforms that are averaged into one spectrum.
  window: hann         # hann, hamming, blackman or none.
  rate: 1              # Samples a second.
  tuning: 0            # The frequency of the band's middle, in hertz.
  output: spectra.npy  # The spectra: [times, channels].
  table: spectrum.csv  # Each channel's frequency, and its mean power.
  preview: preview.png # A picture of up to 1024 spectra in decibels, with time running down.
units:
  numbers: {type: read, path: $samples, dtype: $dtype, offset: $offset, shape: [-1, 2]}
  stored:  {type: read, path: $samples}
  zero:    {type: select, by: $dtype, cases: {u8: 127.5}, otherwise: 0}
  re:      {type: slice, in: numbers, at: ":, 0"}
  im:      {type: slice, in: numbers, at: ":, 1"}
  signal:  {type: select, by: $dtype, cases: {complex: stored}, otherwise: "complex(re - zero, im - zero)"}

  runs:    {type: segment, in: signal, size: $integrate * $channels}
  blocks:  {type: reshape, in: runs, shape: [-1, $integrate, $channels]}

  turn:    {type: linspace, start: 0, stop: 2 * pi, count: $channels, endpoint: false}
  window:
    type: select
    by: $window
    cases:
      hann: 0.5 - 0.5 * cos(turn)
      hamming: 0.54 - 0.46 * cos(turn)
      blackman: 0.42 - 0.5 * cos(turn) + 0.08 * cos(2 * turn)
      none: 1 + 0 * turn
  energy:  {type: reduce, in: window * window, op: sum}
  voltage: {type: fft, in: blocks * window}
  power:   {type: reduce, in: real(voltage) * real(voltage) + imag(voltage) * imag(voltage), op: mean, axis: 1}
  spectra: {type: fftshift, in: power / (energy * $rate), axes: [1]}
  save:    {type: write, in: spectra, path: $output}

  channel:   {type: linspace, start: 0, stop: $channels, count: $channels, endpoint: false, dtype: f64}
  frequency: $tuning + (channel - $channels // 2) * $rate / $channels
  mean:      {type: reduce, in: spectra, op: mean, axis: 0}
  spectrum:  {type: transpose, in: "[frequency, f64(mean)]"}
  save_mean: {type: write, in: spectrum, path: $table, columns: [frequency, power]}
  fewer:     {type: bin, in: spectra, factor: ["(size(spectra, 0) + 1023) // 1024", 1]}
  show:      {type: write, in: 10 * log10(fewer), path: $preview}
