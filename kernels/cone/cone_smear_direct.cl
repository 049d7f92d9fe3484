/* FDK's backprojection for voxels that would share no patch, since they fall far apart on the
 * detector or lie in few slices. A thread owns DEPTH voxels above each of RUN neighbours. */
#define COLUMNS (RUN * MR_THREADS / LINES)
#define ACROSS ((WIDTH + COLUMNS - 1) / COLUMNS)
#define DOWN ((HEIGHT + LINES - 1) / LINES)

/* A CPU's lanes are its inner loop. */
#if MR_CPU
#define EACH_SLICE(name) MR_ROLLED for (int name = 0; name < DEPTH; name++)
#else
#define EACH_SLICE(name) MR_EACH(name, DEPTH)
#endif

/* `slant` is 0 if voxels above each other share their column and depth, and else 1. */
MR_FUNCTION void add_view(MR_BUFFERS, real (*sums)[RUN], const view *seen, int number, real x,
                          real y, real z, real centre, real middle, const int slant)
{
    EACH_SLICE(i)
    {
        EACH_LANE(lane)
        {
            const real own = x + (real)lane, level = z + (real)(slant * i);
            const real scale = reciprocal(APPLY(seen->depth, own, y, level));
            const real u = mr_fma(APPLY(seen->column, own, y, level), scale, centre);
            const real down = mr_fma((real)i, seen->row[2], APPLY(seen->row, own, y, z));
            sums[i][lane] +=
                scale * scale * between_pixels(MR_PASS, number, u, mr_fma(down, scale, middle));
        }
    }
}

MR_KERNEL
{
    const int x = (int)(mr_group() % ACROSS) * COLUMNS + mr_thread() % (MR_THREADS / LINES) * RUN;
    const int y = (int)(mr_group() / ACROSS % DOWN) * LINES + mr_thread() / (MR_THREADS / LINES);
    const int slice = (int)(mr_group() / ACROSS / DOWN) * DEPTH;
    if (y >= HEIGHT || x >= WIDTH)
        return;
    const real centre = load_centre(0), middle = (real)-FIRST_V;
    const real left = (real)(x - WIDTH / 2), top = (real)(y - HEIGHT / 2),
               z = (real)(slice + FIRST_Z);
    const int views = in_halo(MR_PASS, slice, slice + DEPTH, BLOCK_SLICES) ? 0 : in_extent0;
    real sums[DEPTH][RUN] = {{0}};
    for (int number = 0; number < views; number++) {
        const view seen = load_view(MR_PASS, number);
        if (!MR_CPU && DEPTH > 1 && seen.column[2] == 0 && seen.depth[2] == 0)
            add_view(MR_PASS, sums, &seen, number, left, top, z, centre, middle, 0);
        else
            add_view(MR_PASS, sums, &seen, number, left, top, z, centre, middle, 1);
    }
    EACH_SLICE(i)
    {
        for (int lane = 0; lane < RUN && x + lane < WIDTH && slice + i < out_extent0; lane++)
            store_out(slice + i, y, x + lane, isnan(centre) ? centre : sums[i][lane]);
    }
}
