/* Backprojection on a CPU. A group of one thread sums one TILE by TILE tile. LANES pixels of a row
 * fall within LANES + 1 bins, so two vector loads and two permutations take the place of gathers.
 * With JOSEPH, a pixel's shadow is as narrow as in project.cl, of which this is then the adjoint.
 */
typedef in_type real;

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define VECTOR(type) JOIN(type, LANES)
#if DOUBLE
#define SCALAR double
#define MASK ulong
#else
#define SCALAR float
#define MASK uint
#endif
typedef VECTOR(SCALAR) reals;
typedef VECTOR(int) integers;

#define DOWN ((out_extent1 + TILE - 1) / TILE)
#define ACROSS ((out_extent2 + TILE - 1) / TILE)
#define BINS (TILE * 3 / 2 + LANES)

/* PoCL's shuffle() moves one lane at a time, so the instruction is named where there is one. */
MR_FUNCTION reals permute(reals values, integers places)
{
#if defined(__AVX512F__) && LANES == 16
    return __builtin_ia32_permvarsf512(values, places);
#elif defined(__AVX2__) && LANES == 8 && !DOUBLE
    return __builtin_ia32_permvarsf256(values, places);
#else
    return shuffle(values, JOIN(convert_, VECTOR(MASK))(places));
#endif
}

/* `lowest` is where the tile's lowest corner falls among `bins`. */
MR_FUNCTION void add_angle(reals (*sums)[TILE / LANES], const real *bins, real lowest, real right,
                           real down)
{
    real steps[LANES];
    for (int lane = 0; lane < LANES; lane++)
        steps[lane] = (real)(right < 0 ? LANES - 1 - lane : lane) * fabs(right);
    const reals spread = VECTOR(vload)(0, steps);
    const real height = 1 / fmax(fabs(right), fabs(down)), slope = height * height;
    for (int y = 0; y < TILE; y++) {
        const real row = lowest + (real)(down < 0 ? TILE - 1 - y : y) * fabs(down);
        for (int x = 0; x < TILE; x += LANES) {
            const real start = row + (real)(right < 0 ? TILE - LANES - x : x) * fabs(right);
            const int first = (int)start;
            const reals at = spread + (start - (real)first);
            const integers bin = min(JOIN(convert_, VECTOR(int))(at), LANES - 1);
            const reals past = at - JOIN(convert_, VECTOR(SCALAR))(bin);
            const reals before = permute(VECTOR(vload)(0, bins + first), bin);
            const reals after = permute(VECTOR(vload)(0, bins + first + 1), bin);
            if (JOSEPH) {
                const reals falling = height - past * slope, rising = height - slope + past * slope;
                sums[y][x / LANES] +=
                    (falling > 0 ? falling * before : 0) + (rising > 0 ? rising * after : 0);
            } else {
                sums[y][x / LANES] += (1 - past) * before + (past > 0 ? past * after : 0);
            }
        }
    }
}

MR_KERNEL
{
    const mr_index slice = mr_group() / ACROSS / DOWN;
    const int top = (int)(mr_group() / ACROSS % DOWN) * TILE;
    const int left = (int)(mr_group() % ACROSS) * TILE;
    const int u = left - out_extent2 / 2, v = top - out_extent1 / 2;
    const real centre = load_centres(slice);
    reals sums[TILE][TILE / LANES] = {{0}};
    real scale = SCALE;

    for (int angle = 0; angle < in_extent1; angle++) {
        const directions_type direction = load_directions(angle);
        const real right = direction.x, down = -direction.y;
        const real at = (real)(right < 0 ? u + TILE - 1 : u) * right +
                        ((real)(down < 0 ? v + TILE - 1 : v) * down + centre);
        if (isnan(at))
            scale = at;
        if (!(at > -BINS && at < in_extent2))
            continue;
        const int first = (int)floor(at), end = min((int)BINS, (int)in_extent2 - first);
        real bins[BINS] = {0};
        for (int i = max(0, -first); i < end; i++)
            bins[i] = load_in(slice, angle, first + i);
        add_angle(sums, bins, at - (real)first, right, down);
    }
    for (int y = 0; y < min((int)TILE, (int)out_extent1 - top); y++)
        for (int x = 0; x < min((int)TILE, (int)out_extent2 - left); x++)
            store_out(slice, top + y, left + x, ((const real *)sums[y])[x] * scale);
}
