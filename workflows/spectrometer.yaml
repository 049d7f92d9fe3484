millrace: 1
resumes: 7898cae105e0e06cd0bebd17ff80dad2a6fb7b4c5e8901ee987a76b688785f1c # Snapshots of release 0.1.0.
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
  numbers: read($samples, dtype=$dtype, offset=$offset, shape=[-1, 2])
  zero:    select($dtype, u8=127.5, otherwise=0)
  signal:  select($dtype, complex=read($samples), otherwise=complex(numbers[:, 0] - zero, numbers[:, 1] - zero))
  blocks:  segment(signal, $integrate * $channels).reshape(-1, $integrate, $channels)

  turn:    linspace(0, 2 * pi, $channels, endpoint=false)
  window:  select($window, hann=0.5 - 0.5 * cos(turn), hamming=0.54 - 0.46 * cos(turn),
                  blackman=0.42 - 0.5 * cos(turn) + 0.08 * cos(2 * turn), none=1 + 0 * turn)
  voltage: fft(blocks * window)
  power:   mean(voltage.real ** 2 + voltage.imag ** 2, axis=1)
  spectra: fftshift(power / (sum(window ** 2) * $rate), axes=1)
  save:    write(spectra, $output)

  frequency: $tuning + (arange($channels, dtype=f64) - $channels // 2) * $rate / $channels
  save_mean: write([frequency, f64(mean(spectra, axis=0))].T, $table, columns=[frequency, power])
  show:      write(10 * log10(bin(spectra, [(len(spectra) + 1023) // 1024, 1])), $preview)
