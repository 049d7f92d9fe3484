description: The outlines of a head phantom, by the sobel unit of this folder.
plugins: [build/libsobel.so]
units:
  save: write(sqrt(sobel(phantom([512, 512]))), 'edges.png')
