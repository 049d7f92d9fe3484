/* Interpolates as scipy.ndimage does, along axis 1 of five, and with two AXES also along axis 3.
 * MODE is one of the five of mr_edge(), or one of these. */
#define GRID_WRAP 5
#define GRID_CONSTANT 6

#define TAPS (ORDER + 1)
#define FAR_OUTSIDE ((f64)-4)

/* A position moved to an axis of `n` elements, or far outside if it has nothing to show. */
MR_FUNCTION f64 on_axis(f64 at, mr_index n)
{
    const f64 last = (f64)(n - 1);
    if (at >= 0 && at <= last)
        return at;
    if (MODE == MR_CONSTANT)
        return FAR_OUTSIDE;
    if (MODE == GRID_CONSTANT)
        return at > FAR_OUTSIDE && at < last - FAR_OUTSIDE ? at : FAR_OUTSIDE;
    if (MODE == MR_NEAREST || n == 1 || !(fabs(at) < 0x1p52f))
        return at > 0 ? last : 0;
    if (MODE == MR_WRAP)
        return at - last * (at < 0 ? ceil(at / last) - 1 : floor(at / last));
    if (MODE == GRID_WRAP)
        return at - n * floor(at / n);
    const f64 period = MODE == MR_MIRROR ? 2 * last : 2 * last + 2;
    const f64 within = at - period * floor(at / period);
    return within <= period / 2 ? within : period - within - (MODE == MR_REFLECT);
}

/* The elements under the taps, with -1 for a zero, and their weights in a B-spline. */
MR_FUNCTION void find_taps(f64 wanted, mr_index n, mr_index *places, weight_type *weights)
{
    const int edge = MODE == GRID_CONSTANT                    ? MR_CONSTANT
                     : MODE == GRID_WRAP                      ? MR_WRAP
                     : MODE == MR_CONSTANT || MODE == MR_WRAP ? MR_MIRROR
                                                              : MODE;
    const f64 at = on_axis(wanted + MARGIN, n), whole = floor(ORDER == 0 ? at + 0.5f : at);
    const weight_type t = (weight_type)(at - whole), sixth = (weight_type)1 / 6;
    MR_UNROLL
    for (int tap = 0; tap < TAPS; tap++) {
        const mr_index i = (mr_index)whole - ORDER / 2 + tap;
        const weight_type u = tap % 2 == 0 ? 1 - t : t;
        places[tap] = MODE == MR_CONSTANT && at < 0 ? -1 : mr_edge(i, n, edge);
        weights[tap] =
            ORDER == 1 ? u : (tap % 3 == 0 ? u * u * u : 4 + 3 * u * u * (u - 2)) * sixth;
    }
}

MR_KERNEL
{
    const mr_index at = mr_global(), inner = at % out_extent4, x = at / out_extent4 % out_extent3;
    const mr_index rest = at / out_extent4 / out_extent3, between = rest % out_extent2;
    const mr_index y = rest / out_extent2 % out_extent1, outer = rest / out_extent2 / out_extent1;
    if (outer >= out_extent0)
        return;
    mr_index rows[TAPS], columns[TAPS] = {x};
    weight_type down[TAPS], across[TAPS] = {1};
    find_taps(load_position0(outer, y, between, x, inner), in_extent1, rows, down);
#if AXES == 2
    find_taps(load_position1(outer, y, between, x, inner), in_extent3, columns, across);
#endif
    in_type sum = ZERO;
    MR_UNROLL
    for (int i = 0; i < TAPS; i++) {
        MR_UNROLL
        for (int j = 0; j < (AXES == 2 ? TAPS : 1); j++) {
            in_type knot = load_in(outer, max(rows[i], (mr_index)0), between,
                                   max(columns[j], (mr_index)0), inner);
            if (rows[i] < 0 || columns[j] < 0)
                knot = ZERO;
#if ORDER == 0
            sum = knot;
#else
            sum = sum + knot * (down[i] * across[j]);
#endif
        }
    }
    store_out(outer, y, between, x, inner, sum);
}
