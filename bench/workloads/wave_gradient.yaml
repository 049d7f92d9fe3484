description: The gradient of a wave's misfit by its speed, through all of its steps.
params: {folder: , steps: }
units:
  start: read('$folder/start.npy')
  speed: read('$folder/speed.npy')
  seen:  read('$folder/seen.npy')
  march:
    type: loop
    count: $steps
    carry:
      now: {start: start, next: 2 * now - old + speed * speed * bend}
      old: {start: start, next: now}
    units:
      bend: correlate(now, [[0, 1, 0], [1, -4, 1], [0, 1, 0]], mode=constant)
  save: write(grad(sum((march.now - seen) ** 2), speed), '$folder/result.npy')
