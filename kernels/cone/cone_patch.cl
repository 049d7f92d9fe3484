/* What FDK's two kernels share. A group sums a tile of TILE by TILE by DEPTH voxels. For each view
 * it copies the patch of the detector that the tile sees, of up to PATCH_ROWS by PATCH_COLUMNS.
 * A voxel takes the value between four pixels, over its depth squared. */
#define ACROSS ((WIDTH + TILE - 1) / TILE)
#define DOWN ((HEIGHT + TILE - 1) / TILE)
#define TILE_LEFT ((int)(mr_group() % ACROSS) * TILE)
#define TILE_TOP ((int)(mr_group() / ACROSS % DOWN) * TILE)
#define TILE_SLICE ((int)(mr_group() / ACROSS / DOWN) * DEPTH)

/* How a view is added. From UPRIGHT on, voxels above each other share their column and depth. */
#define UNSEEN 0
#define UNCOPIED 1 /* the patch is too large */
#define SLANTED 2
#define UPRIGHT 3
#define RUNS_OF_4 4  /* and fall a row apart, give or take 1 / 3 */
#define RUNS_OF_8 5  /* or 1 / 7 */
#define RUNS_OF_16 6 /* or 1 / 15 */

/* The forms take a place in the tile, and give one in the patch. */
typedef struct MR_ALIGNED(16) {
    real column[4], row[4], depth[4];
    int left, top, way;
    i16 rows, columns;
} patch;

MR_FUNCTION int way_for(const patch *self, real nearest, real furthest)
{
    if (DEPTH * (fabs(self->column[2]) + PATCH_ROWS * fabs(self->depth[2])) >
        (real)(sizeof(real) == 4 ? 1e-5f : 1e-12f) * nearest)
        return SLANTED;
    const real off = greater(fabs(self->row[2] / nearest - 1), fabs(self->row[2] / furthest - 1));
    return DEPTH >= 16 && 15 * off <= 1 ? RUNS_OF_16
           : 7 * off <= 1               ? RUNS_OF_8
           : 3 * off <= 1               ? RUNS_OF_4
                                        : UPRIGHT;
}

MR_FUNCTION patch plan_patch(MR_BUFFERS, int number)
{
    view seen = load_view(MR_PASS, number);
    const real x = (real)(TILE_LEFT - WIDTH / 2), y = (real)(TILE_TOP - HEIGHT / 2),
               z = (real)(TILE_SLICE + FIRST_Z);
    seen.column[3] = APPLY(seen.column, x, y, z);
    seen.row[3] = APPLY(seen.row, x, y, z);
    seen.depth[3] = APPLY(seen.depth, x, y, z);
    real low[3] = {MR_INFINITY, MR_INFINITY, MR_INFINITY},
         high[3] = {-MR_INFINITY, -MR_INFINITY, -MR_INFINITY};
    const real centre = load_centre(0), middle = (real)-FIRST_V;
    for (int corner = 0; corner < 8; corner++) {
        const real a = corner & 1 ? TILE - 1 : 0, b = corner & 2 ? TILE - 1 : 0,
                   c = corner & 4 ? DEPTH - 1 : 0;
        const real depth = APPLY(seen.depth, a, b, c), scale = 1 / depth;
        const real at[3] = {APPLY(seen.column, a, b, c) * scale + centre,
                            APPLY(seen.row, a, b, c) * scale + middle, depth};
        MR_UNROLL
        for (int i = 0; i < 3; i++) {
            low[i] = lesser(low[i], at[i]);
            high[i] = greater(high[i], at[i]);
        }
    }
    /* A tile that hangs over the volume's edge may come close to the source. */
    const bool is_tame = low[2] > high[2] / 4;
    const bool is_seen = high[0] > -1 && low[0] < in_extent2 && high[1] > -1 && low[1] < in_extent1;
    const bool fits = is_tame && is_seen && high[0] - low[0] < PATCH_COLUMNS - 3 &&
                      high[1] - low[1] < PATCH_ROWS - 7;
    patch self;
    /* Runs look up to two rows beyond their voxels, and rounding may add a little. */
    self.left = fits ? (int)floor(low[0] - (real)0.25f) : 0;
    self.top = fits ? (int)floor(low[1] - (real)2.25f) : 0;
    self.rows = fits ? (int)floor(high[1] + (real)3.25f) - self.top : 0;
    self.columns = fits ? (int)floor(high[0] + (real)2.25f) - self.left : 0;
    MR_UNROLL
    for (int i = 0; i < 4; i++) {
        self.column[i] = mr_fma(centre - (real)self.left, seen.depth[i], seen.column[i]);
        self.row[i] = mr_fma(middle - (real)self.top, seen.depth[i], seen.row[i]);
        self.depth[i] = seen.depth[i];
    }
    self.way = fits ? way_for(&self, low[2], high[2]) : is_tame && !is_seen ? UNSEEN : UNCOPIED;
    return self;
}

/* One voxel's share of a view that has no patch. */
MR_FUNCTION real uncopied(MR_BUFFERS, int number, const patch *seen, real x, real y, real z)
{
    const real scale = 1 / APPLY(seen->depth, x, y, z);
    return scale * scale *
           between_pixels(MR_PASS, number, APPLY(seen->column, x, y, z) * scale,
                          APPLY(seen->row, x, y, z) * scale);
}
