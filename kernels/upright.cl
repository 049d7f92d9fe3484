/* Turns transmissions [angles, rows, columns] about a pivot, by cubic interpolation, so that a
 * tilted axis stands upright. `rows` has each row's number on the detector, since these may be only
 * some. */

/* Keys' weights for the four pixels around a place that is `t` past the second. */
MR_FUNCTION void weigh(f32 t, f32 *weights)
{
    const f32 s = 1 - t;
    weights[0] = -0.5f * t * s * s;
    weights[1] = 1 + t * t * (1.5f * t - 2.5f);
    weights[2] = 1 + s * s * (1.5f * s - 2.5f);
    weights[3] = -0.5f * s * t * t;
}

MR_KERNEL
{
    const mr_index index = mr_global(), line = index / in_extent2, angle = in_extent1_over(line);
    const int row = (int)in_extent1_rest(line), column = (int)(index % in_extent2);
    if (angle >= in_extent0)
        return;
    const int own = (int)load_rows(row);
    const f32 u = (f32)column - PIVOT, v = (f32)own - LAST_ROW / 2;
    /* What falls above or below the detector is taken from further along the axis. */
    const f32 wanted = v * COSINE - u * SINE + LAST_ROW / 2;
    const f32 y = fmin(fmax(wanted, 0.0f), LAST_ROW);
    const f32 x = u * COSINE + v * SINE + PIVOT + (y - wanted) * (SINE / COSINE);
    const int top = (int)floor(y) - own + row - 1, left = (int)floor(x) - 1;
    f32 down[4], across[4], sum = 0, least = MR_INFINITY;
    weigh(y - floor(y), down);
    weigh(x - floor(x), across);
    MR_UNROLL
    for (int i = 0; i < 16; i++) {
        const f32 value = load_in(angle, min(max(top + i / 4, 0), (int)in_extent1 - 1),
                                  min(max(left + i % 4, 0), (int)in_extent2 - 1));
        sum = mr_fma(down[i / 4] * across[i % 4], value, sum);
        least = fmin(least, value);
    }
    /* An overshoot beside an opaque body must not reach zero. */
    store_out(angle, row, column, fmax(sum, least / 2));
}
