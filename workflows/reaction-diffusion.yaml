millrace: 1
resumes: c40ee235ad2db453832005f70badaf30baf4bc7459fd571b3ff42a6b57a27f4e # Snapshots of release 0.1.0.
description: >
  Grow a Gray-Scott pattern. Two chemicals react and diffuse on a square whose edges wrap, and a
  picture is written every so many steps. Needs no data.
params:
  size: 256                     # The side of the square, in cells.
  pictures: 20                  # How many pictures to write.
  steps: 500                    # The steps from one picture to the next.
  feed: 0.037                   # The rate at which u is fed in. With kill 0.062, 0.03 gives spots.
  kill: 0.06                    # The rate at which v is removed, beyond the feed rate.
  seed: 0                       # Picks where the first drops of v fall.
  frames: frames/frame-%05d.png # The pictures, numbered by their step.
  output: pattern.npy           # The last concentration of v.
  preview: preview.png          # The last picture.
units:
  # The highest counts too, so that even a small square gets a drop.
  noise:   random([$size, $size], seed=$seed)
  drops:   maximum_filter(noise >= min(max(noise), 0.9996), 7, mode=wrap)
  stencil: [[0.05, 0.2, 0.05], [0.2, -1, 0.2], [0.05, 0.2, 0.05]]
  ground:  [16, 24, 48]
  ink:     [255, 200, 90]

  film:
    type: loop
    count: $pictures
    counter: frame
    carry:
      first_u: {start: 1 - 0.5 * drops, next: grow.u}
      first_v: {start: 0.5 * drops, next: grow.v}
    units:
      grow:
        type: loop
        count: $steps
        carry:
          u: {start: first_u, next: next_u}
          v: {start: first_v, next: next_v}
        units:
          next_u: u + correlate(u, stencil, wrap) - u * v * v + $feed * (1 - u)
          next_v: v + 0.5 * correlate(v, stencil, wrap) + u * v * v - ($feed + $kill) * v
      save_frame: write(u8(ground + min(2.5 * grow.v, 1)[..., None] * (ink - ground)), $frames,
                        number=(frame + 1) * $steps)

  show: write(u8(ground + min(2.5 * film.first_v, 1)[..., None] * (ink - ground)), $preview)
  save: write(film.first_v, $output)
