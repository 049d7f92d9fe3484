millrace: 1
description: >
  Find features in images, [count, rows, columns] and perhaps colours, from 0 to 255. They are
  [count, filters, rows // 2, columns // 2].
inputs: [images, w0, b0]
outputs: [features]
units:
  flat:     require(images, images.ndim == 3 or images.ndim == 4,
                    'a convolution needs images of [count, rows, columns] and perhaps colours')
  planes:   moveaxis(flat.reshape(len(flat), size(flat, 1), size(flat, 2), -1), -1, 1)
  features: max(max_pool(conv(f32(planes) / 255 - 0.5, w0, b0, padding=1), 2), 0)
