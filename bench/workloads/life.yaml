description: Conway's Game of Life on a torus, with a byte for each cell.
params: {folder: , steps: }
units:
  board: {type: read, path: $folder/board.npy}
  play:
    type: loop
    count: $steps
    carry:
      cells: {start: board, next: u8(around == 3 or (around == 2 and cells == 1))}
    units:
      around: {type: correlate, in: cells, weights: [[1, 1, 1], [1, 0, 1], [1, 1, 1]], mode: wrap}
  save: {type: write, in: play.cells, path: $folder/result.npy}
