/* FDK's backprojection on a GPU: see cone_patch.cl. A thread owns DEPTH voxels above each other.
 *
 * Reading shared memory is the limit. Where voxels fall about a row apart, a run of 8 lies within
 * 10 rows, and it is known which three each can reach. That saves 6 of 16 reads. */
#define PLANNED 64 /* views whose patches are worked out together */
/* Sixteen threads are 4 by 4. They read within 8 columns and 2 rows, and so share no bank. */
#define PITCH (PATCH_COLUMNS + 8)

/* A pixel, and the step to the next column's. */
typedef struct MR_ALIGNED(2 * sizeof(real)) {
    real value, step;
} pair;

#define AT_ONCE (MR_THREADS / PATCH_COLUMNS) /* rows */
#define TURNS ((PATCH_ROWS + AT_ONCE - 1) / AT_ONCE)
#define USUAL_TURNS (DEPTH / AT_ONCE) /* which need no test, since most patches are that high */

MR_FUNCTION void load_patch(MR_BUFFERS, real (*values)[2], int number, const patch *seen, int first,
                            int column)
{
    const int rows = max((int)seen->rows, (int)(USUAL_TURNS * AT_ONCE));
    const int left = seen->left + min(column, (int)seen->columns);
    if (seen->top >= 0 && seen->top + rows <= in_extent1 && seen->left >= 0 &&
        seen->left + seen->columns + 1 < in_extent2) {
        MR_UNROLL
        for (int turn = 0; turn < TURNS; turn++) {
            const int row = first + turn * AT_ONCE;
            MR_UNROLL
            for (int i = 0; i < 2; i++)
                values[turn][i] = turn < USUAL_TURNS || row < rows
                                      ? load_in(number, seen->top + row, left + i)
                                      : 0;
        }
        return;
    }
    const bool has_left = (u32)left < in_extent2, has_right = (u32)(left + 1) < in_extent2;
    const int end = min(MR_NOT_NEGATIVE(seen->top + seen->rows), (int)in_extent1);
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const int row = seen->top + first + turn * AT_ONCE;
        const bool has_row = (u32)row < (u32)end;
        values[turn][0] = has_row && has_left ? load_in(number, row, left) : 0;
        values[turn][1] = has_row && has_right ? load_in(number, row, left + 1) : 0;
    }
}

MR_FUNCTION void copy_patch(MR_BUFFERS, MR_LOCAL pair *pixels, int number, const patch *seen)
{
    const int column = mr_thread() % PATCH_COLUMNS, first = mr_thread() / PATCH_COLUMNS;
    real values[TURNS][2];
    load_patch(MR_PASS, values, number, seen, first, column);
    mr_barrier(); /* only now, so that the loads overlap other threads' sums */
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const pair both = {values[turn][0], values[turn][1] - values[turn][0]};
        if (turn < USUAL_TURNS || first + turn * AT_ONCE < seen->rows)
            pixels[(first + turn * AT_ONCE) * PITCH + column] = both;
    }
    mr_barrier();
}

MR_FUNCTION real in_row(MR_LOCAL const pair *at, real past)
{
    const pair both = *at;
    return mr_fma(past, both.step, both.value);
}

MR_FUNCTION real in_patch(MR_LOCAL const pair *column, real past, real v)
{
    const int row = (int)v;
    return between(in_row(column + row * PITCH, past), in_row(column + (row + 1) * PITCH, past),
                   v - (real)row);
}

/* The voxels fall on `v`, v + slope and so on. Each is within one row of its own. */
MR_FUNCTION void add_runs(real *sums, MR_LOCAL const pair *column, real past, real v, real slope,
                          real weight, const int length)
{
    const real half_way = (real)(length - 1) / 2, drift = slope - 1;
    MR_UNROLL
    for (int run = 0; run < DEPTH; run += length) {
        const real start = mr_fma((real)run + half_way, slope, v + ((real)0.5f - half_way));
        const int row = (int)start;
        const real off = start - (real)row - (real)0.5f;
        MR_LOCAL const pair *at = column + row * PITCH;
        real own = in_row(at, past), rise = own - in_row(at - PITCH, past);
        MR_UNROLL
        for (int i = 0; i < length; i++) {
            const real next = in_row(at + (i + 1) * PITCH, past), ahead = next - own;
            const real beyond = mr_fma((real)i - half_way, drift, off);
            sums[run + i] =
                mr_fma(weight, mr_fma(beyond, beyond < 0 ? rise : ahead, own), sums[run + i]);
            own = next;
            rise = ahead;
        }
    }
}

MR_FUNCTION void add_patch(real *sums, MR_LOCAL const pair *pixels, const patch *seen, real x,
                           real y)
{
    const real across = APPLY(seen->column, x, y, (real)0), down = APPLY(seen->row, x, y, (real)0);
    const real depth = APPLY(seen->depth, x, y, (real)0);
    if (seen->way >= RUNS_OF_4) {
        const real scale = 1 / depth, u = across * scale;
        const int column = (int)u;
        if (DEPTH >= 16 && seen->way == RUNS_OF_16)
            add_runs(sums, pixels + column, u - (real)column, down * scale, seen->row[2] * scale,
                     scale * scale, 16);
        else if (seen->way == RUNS_OF_8)
            add_runs(sums, pixels + column, u - (real)column, down * scale, seen->row[2] * scale,
                     scale * scale, 8);
        else
            add_runs(sums, pixels + column, u - (real)column, down * scale, seen->row[2] * scale,
                     scale * scale, 4);
        return;
    }
    MR_UNROLL
    for (int z = 0; z < DEPTH; z++) {
        const real scale = reciprocal(mr_fma((real)z, seen->depth[2], depth));
        const real u = mr_fma((real)z, seen->column[2], across) * scale;
        const real v = mr_fma((real)z, seen->row[2], down) * scale;
        const int column = (int)u;
        sums[z] = mr_fma(scale * scale, in_patch(pixels + column, u - (real)column, v), sums[z]);
    }
}

/* Eight voxels at a time, whose sums then move to the end, which keeps the code short. */
MR_FUNCTION void add_uncopied(MR_BUFFERS, real *sums, int number, const patch *seen, real x, real y)
{
    _Pragma("unroll 1") for (int first = 0; first < DEPTH; first += 8)
    {
        real done[8];
        MR_UNROLL
        for (int z = 0; z < 8; z++)
            done[z] = sums[z] + uncopied(MR_PASS, number, seen, x, y, (real)(first + z));
        MR_UNROLL
        for (int z = 0; z < DEPTH; z++)
            sums[z] = z + 8 < DEPTH ? sums[(z + 8) % DEPTH] : done[z % 8];
    }
}

#define MR_RESIDENT_GROUPS 2

MR_KERNEL
{
    MR_SHARED pair pixels[PATCH_ROWS * PITCH];
    MR_SHARED patch patches[PLANNED];

    const int x = mr_thread() % 4 + mr_thread() / (4 * TILE) * 4, y = mr_thread() / 4 % TILE;
    const int slice = TILE_SLICE;
    const int views = in_halo(MR_PASS, slice, slice + DEPTH, BLOCK_SLICES) ? 0 : in_extent0;
    real sums[DEPTH] = {0};
    for (int number = 0; number < views; number++) {
        if (number % PLANNED == 0) {
            mr_barrier();
            for (int i = mr_thread(); i < PLANNED && number + i < views; i += MR_THREADS)
                patches[i] = plan_patch(MR_PASS, number + i);
            mr_barrier();
        }
        const patch seen = patches[number % PLANNED];
        copy_patch(MR_PASS, pixels, number, &seen);
        if (seen.way > UNCOPIED)
            add_patch(sums, pixels, &seen, (real)x, (real)y);
        else if (seen.way == UNCOPIED)
            add_uncopied(MR_PASS, sums, number, &seen, (real)x, (real)y);
    }
    if (TILE_TOP + y >= HEIGHT || TILE_LEFT + x >= WIDTH)
        return;
    const real centre = load_centre(0);
    MR_UNROLL
    for (int z = 0; z < DEPTH; z++)
        if (slice + z < out_extent0)
            store_out(slice + z, TILE_TOP + y, TILE_LEFT + x, isnan(centre) ? centre : sums[z]);
}
