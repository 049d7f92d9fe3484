/* Mends the transmissions [angles, rows, columns] that the detector got wrong, and leaves all
 * others exactly as they are. A dead pixel comes as NaN. */
#define DARKEST 1e-6f
#define BRIGHTEST 10.0f
#define IMPOSSIBLE (1 + 2 * THRESHOLD) /* for any sample, even in a fringe */

typedef struct {
    mr_index angle;
    int row, column;
} pixel;

/* NaN if there is no such pixel, or if it says nothing. */
MR_FUNCTION f32 beside(MR_BUFFERS, pixel at, int down, int right)
{
    const int row = at.row + down, column = at.column + right;
    if (row < 0 || row >= in_extent1 || column < 0 || column >= in_extent2)
        return MR_NAN;
    const f32 value = load_in(at.angle, row, column);
    return value > 0 ? value : MR_NAN;
}

/* A near live pixel on one side, or NaN. The strides grow, so that a dead row takes few of them. */
MR_FUNCTION f32 live_along_row(MR_BUFFERS, pixel at, int side, int *distance)
{
    const int room = side < 0 ? at.column : (int)in_extent2 - 1 - at.column;
    for (; *distance <= room; *distance += 1 + *distance / 16) {
        const f32 value = load_in(at.angle, at.row, at.column + side * *distance);
        if (!isnan(value))
            return fmax(value, DARKEST);
    }
    return MR_NAN;
}

typedef struct {
    f32 value;
    int gap; /* that it bridges */
} estimate;

/* Interpolates the absorption along the pixel's own row, or the one above or below. */
MR_FUNCTION estimate along_row(MR_BUFFERS, pixel at, int down)
{
    estimate found = {MR_NAN, 2 * in_extent2};
    at.row += down;
    if (at.row < 0 || at.row >= in_extent1)
        return found;
    int before = down == 0, after = before;
    const f32 left = live_along_row(MR_PASS, at, -1, &before);
    const f32 right = live_along_row(MR_PASS, at, 1, &after);
    found.gap = before + after;
    /* fmin() passes over a NaN. */
    found.value = isnan(left + right) || found.gap == 0
                      ? fmin(left, right)
                      : left * pow(right / left, (f32)before / (f32)found.gap);
    return found;
}

/* From the pixel's row, unless those above and below are nearer. Where all are dead, it is clear.
 */
MR_FUNCTION f32 fill(MR_BUFFERS, pixel at)
{
    const estimate own = along_row(MR_PASS, at, 0);
    if (own.gap <= 2 && !isnan(own.value))
        return own.value;
    const estimate above = along_row(MR_PASS, at, -1), below = along_row(MR_PASS, at, 1);
    if (max(above.gap, below.gap) < own.gap && !isnan(above.value + below.value))
        return sqrt(above.value * below.value);
    const f32 nearest = isnan(own.value) ? fmin(above.value, below.value) : own.value;
    return isnan(nearest) ? 1 : nearest;
}

/* Those of the eight neighbours that can be right, in rising order. Gives their number. */
MR_FUNCTION int neighbours(MR_BUFFERS, pixel at, f32 *sorted)
{
    int count = 0;
    for (int i = 0; i < 9; i++) {
        const f32 value = i == 4 ? MR_NAN : beside(MR_PASS, at, i / 3 - 1, i % 3 - 1);
        if (!(value < IMPOSSIBLE))
            continue;
        int place = count++;
        for (; place > 0 && sorted[place - 1] > value; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = value;
    }
    return count;
}

/* Whether a line that is brighter than `level` may pass through, as a crack or a fringe does. */
MR_FUNCTION bool is_on_line(MR_BUFFERS, pixel at, f32 level)
{
    bool up = false, down = false, left = false, right = false;
    for (int i = -1; i <= 1; i++) {
        up |= beside(MR_PASS, at, -1, i) > level;
        down |= beside(MR_PASS, at, 1, i) > level;
        left |= beside(MR_PASS, at, i, -1) > level;
        right |= beside(MR_PASS, at, i, 1) > level;
    }
    return ((up || at.row == 0) && (down || at.row == in_extent1 - 1)) || (left && right);
}

/* A pixel with no count is mended only among live ones: an opaque body must stay. A bright one must
 * stand out from its neighbours' noise and slope too, and be alone or brighter than any sample. */
MR_FUNCTION f32 second_look(MR_BUFFERS, pixel at, f32 value)
{
    f32 sorted[8];
    const int count = neighbours(MR_PASS, at, sorted);
    if (value <= 0) {
        const bool is_thin = !isnan(beside(MR_PASS, at, 0, -1) + beside(MR_PASS, at, 0, 1));
        return is_thin || count > 4 ? fill(MR_PASS, at) : value;
    }
    if (count == 0)
        return value;
    const f32 median = sorted[(count - 1) / 2], excess = value - median;
    const f32 spread = sorted[(count - 1) * 5 / 8] - sorted[0];
    if (excess < THRESHOLD || excess < 3 * spread)
        return value;
    const f32 level = median + excess / 3;
    const bool is_corner = count >= 3 && sorted[count - 3] > level;
    return value < IMPOSSIBLE && (is_corner || is_on_line(MR_PASS, at, level)) ? value : median;
}

MR_KERNEL
{
    const mr_index index = mr_global(), line = index / in_extent2;
    const pixel at = {in_extent1_over(line), (int)in_extent1_rest(line), (int)(index % in_extent2)};
    if (at.angle >= in_extent0)
        return;
    f32 value = load_in(at.angle, at.row, at.column);
    const f32 left = load_in(at.angle, at.row, max(at.column - 1, 0));
    const f32 right = load_in(at.angle, at.row, min(at.column + 1, (int)in_extent2 - 1));
    if (isnan(value))
        value = fill(MR_PASS, at);
    else if (value <= 0 || value - fmin(left, right) >= THRESHOLD)
        value = second_look(MR_PASS, at, value);
    store_out(at.angle, at.row, at.column, fmin(fmax(value, DARKEST), BRIGHTEST));
}
