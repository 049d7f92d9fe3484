/* What the filters share: a thread owns a tile of ROWS by COLUMNS results, and reads the lines that
 * their windows cover.
 *
 * `in` and `out` are [planes, rows, columns], and the window is DEPTH by HEIGHT by WIDTH. The
 * planes stand for any number of leading axes. On a GPU a tile is a few registers, and its loops
 * unroll. On a CPU it is a long run, and its loops vectorise. */

#define ROLLED _Pragma("unroll 1")
#if MR_CPU
#define EACH
#define EACH_ON_GPU ROLLED
#else
#define EACH MR_UNROLL
#define EACH_ON_GPU MR_UNROLL
#endif
#if UNROLLED
#define EACH_IF_SMALL MR_UNROLL
#else
#define EACH_IF_SMALL ROLLED
#endif

/* A line serves SPAN taps. It is read in BLOCKS aligned blocks, of which SKEW elements go spare. */
#define LINE (COLUMNS + SPAN - 1)
#define SKEW ((COLUMNS - WIDTH / 2 % COLUMNS) % COLUMNS)
#define BLOCKS ((SKEW + LINE + COLUMNS - 1) / COLUMNS)
/* A window is taken BAND of its rows at a time. */
#define BANDS ((HEIGHT + BAND - 1) / BAND)

typedef struct {
    mr_index plane, row, column;
    bool exists; /* the last group and strip have threads to spare */
    bool inside; /* no block of any line passes the end of a row */
} tile;

/* Tiles are numbered across a strip of STRIP tiles, then down it, and then strip by strip. */
MR_FUNCTION tile own_tile(MR_BUFFERS)
{
    const mr_index at = mr_global(), line = STRIP_over(at), strip = TILES_DOWN_over(line);
    tile self;
    self.plane = STRIPS_over(strip);
    self.row = TILES_DOWN_rest(line) * ROWS;
    self.column = (STRIPS_rest(strip) * STRIP + STRIP_rest(at)) * COLUMNS;
    self.exists = self.plane < in_extent0 && self.column < in_extent2;
    const mr_index first = self.column - WIDTH / 2 - SKEW;
    self.inside = first >= 0 && first <= in_extent2 - (WIDTH - 1) / SPAN * SPAN - BLOCKS * COLUMNS;
#if MR_WARP
    /* A divided warp would run both ways of reading. */
    self.inside = mr_ballot(!self.inside) == 0;
#endif
    return self;
}

/* Code that is copied for each value of `inside` has no branch between one line and the next. */
MR_FUNCTION tile assuming(tile self, bool inside)
{
    self.inside = inside;
    return self;
}

MR_FUNCTION bool is_zero(mr_index i, mr_index extent)
{
    return EDGE == MR_CONSTANT && (i < 0 || i >= extent);
}

/* As mr_edge(), but always in range, and free of branches unless the window outreaches the axis. */
MR_FUNCTION mr_index source_of(mr_index i, mr_index extent, int size)
{
    if (size > 1 && EDGE != MR_CONSTANT && EDGE != MR_NEAREST) {
        if (OUTREACHES && size / 2 >= extent)
            return mr_edge(i, extent, EDGE);
        const mr_index last = extent - 1, repeat = EDGE == MR_REFLECT;
        const mr_index below = EDGE == MR_WRAP ? i + extent : -i - repeat;
        const mr_index above = EDGE == MR_WRAP ? i - extent : last - (i - last) + repeat;
        i = i < 0 ? below : i > last ? above : i;
    }
    return MR_HELD(i, extent);
}

/* The plane under one layer of the window, or -1 if that layer is all zeros. */
MR_FUNCTION mr_index source_plane(MR_BUFFERS, mr_index plane, int layer)
{
    if (DEPTH == 1)
        return plane;
    const mr_index extents[] = {LEADING_EXTENTS};
    const int sizes[] = {LEADING_SIZES};
    mr_index source = 0, stride = 1;
    bool zero = false;
    MR_UNROLL
    for (int axis = LEADING_AXES - 1; axis > 0; axis--) {
        /* The first extent is an argument, and what is left of the plane lies within it. */
        const mr_index i =
            (axis > 1 ? plane % extents[axis] : plane) + layer % sizes[axis] - sizes[axis] / 2;
        zero |= is_zero(i, extents[axis]);
        source += source_of(i, extents[axis], sizes[axis]) * stride;
        stride *= extents[axis];
        plane /= extents[axis];
        layer /= sizes[axis];
    }
    return zero ? -1 : source;
}

MR_FUNCTION element_type load_beyond(MR_BUFFERS, mr_index plane, mr_index row, mr_index column)
{
    const in_type x = load_in(plane, row, source_of(column, in_extent2, WIDTH));
    return TO_ELEMENT(is_zero(column, in_extent2) ? (in_type)0 : x);
}

/* Line number `down` of a tile, for the taps from `across` on. */
MR_FUNCTION void load_line(MR_BUFFERS, element_type *line, tile self, int layer, int down,
                           int across)
{
    const mr_index source = source_plane(MR_PASS, self.plane, layer),
                   wanted = self.row + down - HEIGHT / 2;
    const bool zero = (EDGE == MR_CONSTANT && source < 0) || is_zero(wanted, in_extent1);
    const mr_index plane = zero ? 0 : source, row = source_of(wanted, in_extent1, HEIGHT);
    const mr_index first = self.column - WIDTH / 2 + across;
#if MR_CPU
    const int start = clamp(-first, (mr_index)0, (mr_index)LINE);
    const int end = clamp((mr_index)in_extent2 - first, (mr_index)start, (mr_index)LINE);
    const int used = min((mr_index)COLUMNS, (mr_index)in_extent2 - self.column) + SPAN - 1;
    for (int i = 0; i < start; i++)
        line[i] = load_beyond(MR_PASS, plane, row, first + i);
    for (int i = start; i < end; i++)
        line[i] = TO_ELEMENT(load_in(plane, row, first + i));
    for (int i = end; i < used; i++)
        line[i] = load_beyond(MR_PASS, plane, row, first + i);
    for (int i = max(end, used); i < LINE; i++)
        line[i] = 0;
#else
    if (self.inside) {
        in_type blocks[BLOCKS * COLUMNS];
        MR_UNROLL
        for (int i = 0; i < BLOCKS * COLUMNS; i += COLUMNS)
            load_in_wide(blocks + i, plane, row, first - SKEW + i);
        MR_UNROLL
        for (int i = 0; i < LINE; i++)
            line[i] = TO_ELEMENT(blocks[SKEW + i]);
    } else {
        MR_UNROLL
        for (int i = 0; i < LINE; i++)
            line[i] = load_beyond(MR_PASS, plane, row, first + i);
    }
#endif
    if (zero) {
        EACH
        for (int i = 0; i < LINE; i++)
            line[i] = TO_ELEMENT((in_type)0);
    }
}

MR_FUNCTION void store_tile(MR_BUFFERS, tile self, element_type results[ROWS][COLUMNS])
{
    EACH
    for (int r = 0; r < ROWS; r++) {
        if (r > 0 && self.row + r >= in_extent1)
            break;
#if !MR_CPU
        if (HAS_WHOLE_BLOCKS || self.column + COLUMNS <= in_extent2) {
            out_type block[COLUMNS];
            MR_UNROLL
            for (int c = 0; c < COLUMNS; c++)
                block[c] = FROM_ELEMENT(results[r][c]);
            store_out_wide(self.plane, self.row + r, self.column, block);
            continue;
        }
#endif
        EACH
        for (int c = 0; c < COLUMNS; c++)
            if (c < in_extent2 - self.column)
                store_out(self.plane, self.row + r, self.column + c, FROM_ELEMENT(results[r][c]));
    }
}

#ifdef TAKE
MR_FUNCTION total_type take(total_type total, element_type x, element_type with)
{
    return TAKE;
}

/* Whether a window of `size`, taken in pieces, ends before tap `at` of the piece from `start`. */
MR_FUNCTION bool is_past(int start, int at, int piece, int size)
{
    return at > (size - 1) % piece && start + at >= size;
}

/* Takes line `down` of the band from `top` into the totals of the rows whose windows hold it.
 * `with` is the tap's weight if there are weights, and else the result's own entry in `own`. */
MR_FUNCTION void take_line(MR_BUFFERS, tile self, int layer, int top, int down, int across,
                           total_type totals[ROWS][COLUMNS], element_type own[ROWS][COLUMNS])
{
    element_type line[LINE];
    load_line(MR_PASS, line, self, layer, top + down, across);
    EACH
    for (int r = 0; r < ROWS; r++) {
        if (down < r || down - r >= BAND || is_past(top, down - r, BAND, HEIGHT))
            continue;
        EACH
        for (int t = 0; t < SPAN; t++) {
            if (is_past(across, t, SPAN, WIDTH))
                continue;
#ifdef WEIGHT
            const int tap = (layer * HEIGHT + top + down - r) * WIDTH + across + t;
            const element_type weight = WEIGHT;
            if (HAS_ZEROS && weight == 0)
                continue;
#define WITH weight
#else
#define WITH own[r][c]
#endif
            EACH
            for (int c = 0; c < COLUMNS; c++)
                totals[r][c] = take(totals[r][c], line[c + t], WITH);
        }
    }
}

/* Takes each element of each window into its total, in C order. */
MR_FUNCTION void sweep_lines(MR_BUFFERS, tile self, total_type totals[ROWS][COLUMNS],
                             element_type own[ROWS][COLUMNS])
{
    EACH_IF_SMALL
    for (int band = 0; band < DEPTH * BANDS; band++) {
        EACH_ON_GPU
        for (int down = 0; down < ROWS + BAND - 1; down++) {
            EACH_IF_SMALL
            for (int across = 0; across < WIDTH; across += SPAN)
                take_line(MR_PASS, self, band / BANDS, band % BANDS * BAND, down, across, totals,
                          own);
        }
    }
}

MR_FUNCTION void sweep(MR_BUFFERS, tile self, total_type totals[ROWS][COLUMNS],
                       element_type own[ROWS][COLUMNS])
{
    EACH
    for (int r = 0; r < ROWS; r++) {
        EACH
        for (int c = 0; c < COLUMNS; c++)
            totals[r][c] = START;
    }
    if (!MR_CPU && self.inside)
        sweep_lines(MR_PASS, assuming(self, true), totals, own);
    else
        sweep_lines(MR_PASS, assuming(self, false), totals, own);
}
#endif
