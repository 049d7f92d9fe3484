/* PASSES passes of a loop of stencils over FIELDS arrays of [batch, HEIGHT, WIDTH].
 *
 * A group keeps a tile in registers, ROWS by 4 cells to a thread, and its threads trade the borders
 * of their blocks through shared memory. Each pass spoils the tile's rim a little further, so tiles
 * overlap by a margin that is not stored. load_nextN() gives a next value from ARGUMENTS. */
#define HEIGHT in0_extent1
#define WIDTH in0_extent2
#define TILE_WIDTH (ACROSS * 4)
#define TILE_HEIGHT (DOWN * ROWS)
#define KEPT_WIDTH (TILE_WIDTH - 2 * MARGIN_X)
#define KEPT_HEIGHT (TILE_HEIGHT - 2 * MARGIN_Y)
#define TILES_WIDE ((WIDTH + KEPT_WIDTH - 1) / KEPT_WIDTH)
#define TILES_HIGH ((HEIGHT + KEPT_HEIGHT - 1) / KEPT_HEIGHT)
/* Whether cells beyond the array stand for cells just inside it. */
#define FOLDS_BACK (EDGE != MR_CONSTANT && EDGE != MR_WRAP)

typedef in0_type cell;
typedef struct {
    cell at[FIELDS][ROWS][4];
} block;
typedef struct {
    mr_index plane, top, left; /* of the tile */
    int y, x;                  /* of the block in the tile */
} tile_place;

/* A thread's four columns lie ACROSS apart, so that a warp's accesses meet every bank once. */
MR_FUNCTION int shared_at(int field, int y, int x)
{
    return (field * TILE_HEIGHT + y) * PITCH + (x & 3) * ACROSS + (x >> 2);
}

/* The place in the array of a cell that may lie beyond it. */
MR_FUNCTION mr_index inside(mr_index i, mr_index n, bool at_edge)
{
    return !at_edge ? i : mr_edge(i, n, EDGE == MR_WRAP ? MR_WRAP : MR_NEAREST);
}

/* The place in the tile of the cell `offset` from the start of a block of `size`. */
MR_FUNCTION int neighbour(int start, int offset, int size, int tile, mr_index origin, mr_index n,
                          bool folds)
{
    int at = start + offset;
    if (!folds && offset >= 0 && offset < size)
        return at;
    if (folds) {
        const mr_index i = origin + at, beyond = EDGE == MR_REFLECT;
        const mr_index back = EDGE == MR_NEAREST ? (i < 0 ? 0 : n - 1)
                              : i < 0            ? -i - beyond
                                                 : 2 * n - 2 - i + beyond;
        at = i < 0 || i >= n ? (int)(back - origin) : at;
    }
    return min(max(at, 0), tile - 1);
}

MR_FUNCTION void clear_outside(block *own, tile_place at)
{
    MR_EACH(row, ROWS) MR_EACH(lane, 4)
    {
        const mr_index y = at.top + at.y + row, x = at.left + at.x + lane;
        const bool is_outside = (mr_unsigned)y >= HEIGHT || (mr_unsigned)x >= WIDTH;
        MR_EACH(field, FIELDS)
        own->at[field][row][lane] = is_outside ? 0 : own->at[field][row][lane];
    }
}

MR_FUNCTION bool is_border(int row, int lane)
{
    return row < REACH_Y || row >= ROWS - REACH_Y || lane < REACH_X || lane >= 4 - REACH_X;
}

MR_FUNCTION void publish(const block *own, MR_LOCAL cell *shared, tile_place at, bool folds)
{
    MR_EACH(field, FIELDS) MR_EACH(row, ROWS) MR_EACH(lane, 4)
    {
        if (folds || is_border(row, lane))
            shared[shared_at(field, at.y + row, at.x + lane)] = own->at[field][row][lane];
    }
}

MR_FUNCTION void advance(MR_BUFFERS, block *own, MR_LOCAL cell *shared, tile_place at, bool at_edge)
{
    const bool folds = FOLDS_BACK && at_edge;
    cell window[FIELDS][ROWS + 2 * REACH_Y][4 + 2 * REACH_X];
    MR_EACH(field, FIELDS) MR_EACH(i, ROWS + 2 * REACH_Y) MR_EACH(j, 4 + 2 * REACH_X)
    {
        const int row = i - REACH_Y, lane = j - REACH_X;
        const int y = neighbour(at.y, row, ROWS, TILE_HEIGHT, at.top, HEIGHT, folds);
        const int x = neighbour(at.x, lane, 4, TILE_WIDTH, at.left, WIDTH, folds);
        const bool is_own = !folds && row >= 0 && row < ROWS && lane >= 0 && lane < 4;
        window[field][i][j] = is_own ? own->at[field][row][lane] : shared[shared_at(field, y, x)];
    }
#define AT(field, dy, dx) window[field][row + REACH_Y + (dy)][lane + REACH_X + (dx)]
#define NEXT(field) own->at[field][row][lane] = load_next##field(at.plane, y, x, arguments);
    MR_EACH(row, ROWS) MR_EACH(lane, 4)
    {
        const mr_index y = inside(at.top + at.y + row, HEIGHT, at_edge);
        const mr_index x = inside(at.left + at.x + lane, WIDTH, at_edge);
        const cell arguments[] = {ARGUMENTS};
        EACH_FIELD(NEXT)
    }
    if (EDGE == MR_CONSTANT && at_edge)
        clear_outside(own, at);
}

MR_FUNCTION void load_block(MR_BUFFERS, block *own, tile_place at, bool at_edge)
{
#define LOAD_WIDE(field) load_in##field##_wide(own->at[field][row], at.plane, y, at.left + at.x);
#define LOAD(field) own->at[field][row][lane] = load_in##field(at.plane, y, x);
    MR_EACH(row, ROWS)
    {
        const mr_index y = inside(at.top + at.y + row, HEIGHT, at_edge);
        if (!at_edge || (at.left + at.x >= 0 && at.left + at.x + 4 <= WIDTH)) {
            EACH_FIELD(LOAD_WIDE)
            continue;
        }
        MR_EACH(lane, 4)
        {
            const mr_index x = inside(at.left + at.x + lane, WIDTH, true);
            EACH_FIELD(LOAD)
        }
    }
    if (EDGE == MR_CONSTANT && at_edge)
        clear_outside(own, at);
}

MR_FUNCTION void store_block(MR_BUFFERS, const block *own, tile_place at)
{
#define STORE_WIDE(field) store_out##field##_wide(at.plane, y, x, own->at[field][row]);
#define STORE(field) store_out##field(at.plane, y, x + lane, own->at[field][row][lane]);
    const mr_index x = at.left + at.x;
    if (at.x < MARGIN_X || at.x >= TILE_WIDTH - MARGIN_X)
        return;
    MR_EACH(row, ROWS)
    {
        const mr_index y = at.top + at.y + row;
        if (at.y + row < MARGIN_Y || at.y + row >= TILE_HEIGHT - MARGIN_Y || y >= HEIGHT)
            continue;
        if (x + 4 <= WIDTH) {
            EACH_FIELD(STORE_WIDE)
        } else if (WIDTH % 4) {
            MR_EACH(lane, 3) if (x + lane < WIDTH)
            {
                EACH_FIELD(STORE)
            }
        }
    }
}

MR_KERNEL
{
    MR_SHARED cell shared[FIELDS * TILE_HEIGHT * PITCH];
    const mr_index tile = mr_group();
    const tile_place at = {
        tile / TILES_WIDE / TILES_HIGH, tile / TILES_WIDE % TILES_HIGH * KEPT_HEIGHT - MARGIN_Y,
        tile % TILES_WIDE * KEPT_WIDTH - MARGIN_X, (int)((u32)mr_thread() / ACROSS) * ROWS,
        (int)((u32)mr_thread() % ACROSS) * 4};
    const bool at_edge =
        at.top < 0 || at.left < 0 || at.top + TILE_HEIGHT > HEIGHT || at.left + TILE_WIDTH > WIDTH;
    block own;
    if (at_edge)
        load_block(MR_PASS, &own, at, true);
    else
        load_block(MR_PASS, &own, at, false);
#pragma unroll 1
    for (int pass = 0; pass < PASSES; pass++) {
        publish(&own, shared, at, FOLDS_BACK && at_edge);
        mr_barrier();
        if (at_edge)
            advance(MR_PASS, &own, shared, at, true);
        else
            advance(MR_PASS, &own, shared, at, false);
        mr_barrier();
    }
    store_block(MR_PASS, &own, at);
}
