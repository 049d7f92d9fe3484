description: The outlines of a head phantom, by the sobel unit of this folder.
plugins: [build/libsobel.so]
units:
  head:  {type: phantom, shape: [512, 512]}
  edges: {type: sobel, in: head}
  save:  {type: write, in: sqrt(edges), path: edges.png}
