/* Where scipy.ndimage's interpolation looks along an axis of `n` elements, and how much each tap
 * weighs. The modes are the five of mr_edge(), and these. */
#define RESAMPLE_GRID_WRAP 5
#define RESAMPLE_GRID_CONSTANT 6

/* A position moved to the axis. One that has nothing to show ends up far enough outside. */
MR_FUNCTION f64 resample_position(f64 at, i64 n, int mode)
{
    const f64 last = (f64)(n - 1), outside = -4;
    if (at >= 0 && at <= last)
        return at;
    if (mode == MR_CONSTANT || mode == RESAMPLE_GRID_CONSTANT)
        return mode != MR_CONSTANT && at > outside && at < last - outside ? at : outside;
    if (mode == MR_NEAREST || n == 1 || !(fabs(at) < 0x1p52f))
        return at > 0 ? last : 0;
    if (mode == MR_WRAP)
        return at - last * (at < 0 ? ceil(at / last) - 1 : floor(at / last));
    if (mode == RESAMPLE_GRID_WRAP)
        return at - n * floor(at / n);
    const f64 period = mode == MR_MIRROR ? 2 * last : 2 * last + 2;
    const f64 within = at - period * floor(at / period);
    return within <= period / 2 ? within : period - within - (mode == MR_REFLECT);
}

/* The element under a tap, or -1 for a zero. */
MR_FUNCTION i64 resample_index(f64 at, int tap, int order, i64 n, int mode)
{
    const i64 i = (i64)floor(order == 0 ? at + 0.5f : at) - order / 2 + tap;
    if (mode == MR_CONSTANT && at < 0)
        return -1;
    return mr_edge_i64(i, n,
                       mode == RESAMPLE_GRID_CONSTANT           ? MR_CONSTANT
                       : mode == RESAMPLE_GRID_WRAP             ? MR_WRAP
                       : mode == MR_CONSTANT || mode == MR_WRAP ? MR_MIRROR
                                                                : mode);
}

/* B-splines of degree 1 and 3, at a fraction `t` past an element. */
#define RESAMPLE_WEIGHT(real)                                                                      \
    MR_FUNCTION real resample_weight_##real(real t, int tap, int order)                            \
    {                                                                                              \
        if (order == 1)                                                                            \
            return tap == 0 ? 1 - t : t;                                                           \
        const real u = tap % 2 == 0 ? 1 - t : t, sixth = (real)1 / 6;                              \
        return (tap == 0 || tap == 3 ? u * u * u : 4 + 3 * u * u * (u - 2)) * sixth;               \
    }
RESAMPLE_WEIGHT(f32)
RESAMPLE_WEIGHT(f64)
