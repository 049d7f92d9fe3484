description: An ensemble of damped and driven pendulums, by the midpoint rule.
params: {folder: , steps: }
units:
  start: {type: read, path: $folder/start.npy}
  force: {type: read, path: $folder/force.npy}
  dt: 0.03125
  swing:
    type: loop
    count: $steps
    carry:
      angle: {start: start, next: angle + dt * mid_rate}
      rate: {start: 0 * start, next: rate + dt * mid_pull}
      t: {start: 0.0, next: t + dt}
    units:
      pull: force * cos(0.7 * t) - 0.3 * rate - sin(angle)
      mid_angle: angle + dt / 2 * rate
      mid_rate: rate + dt / 2 * pull
      mid_pull: force * cos(0.7 * (t + dt / 2)) - 0.3 * mid_rate - sin(mid_angle)
  save: {type: write, in: swing.angle, path: $folder/result.npy}
