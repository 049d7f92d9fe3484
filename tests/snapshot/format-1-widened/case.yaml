units:
  t: {type: read, path: t.raw, dtype: i32}
  u: {type: read, path: t.raw, dtype: u64}
  l:
    type: loop
    count: 100000
    carry:
      total: {start: 0.0 * t, next: total + t / 2}
      turned: {start: 0j * t, next: turned + 1j * t}
      n: {start: u + 0, next: n + 1}
  total: {type: write, in: l.total, path: total.npy}
  turned: {type: write, in: l.turned, path: turned.npy}
  n: {type: write, in: l.n, path: n.npy}
