params: {gain: 2}
units:
  sum:
    type: loop
    count: 10
    counter: step
    carry:
      n: {start: 0, next: n + $gain * step}
    units:
      early: {type: print, in: step, when: step == 1}
  total: {type: print, in: sum.n}
