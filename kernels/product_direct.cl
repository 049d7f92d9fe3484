/* Small and skinny matrix products on a GPU, where waiting for memory is all the cost.
 *
 * A group owns ROWS by COLUMNS results in each of STACK matrices, in cells of THREAD_ROWS by
 * THREAD_COLUMNS. LANES threads share a cell, and take turns along K in steps of STEP. A thread
 * asks for FLIGHT steps straight from memory before it uses any, so that a short K costs one wait.
 * The lanes' sums then meet in shared memory, and are added in a fixed order. */
#define OWN(side) ((side) ? THREAD_COLUMNS : THREAD_ROWS)
#define DOWN (ROWS / THREAD_ROWS)
#define ACROSS (COLUMNS / THREAD_COLUMNS)
#define CELLS (STACK * DOWN * ACROSS)
/* Sums are shared by row in the cell, lane, cell and column. An odd count of lanes parts the rows'
 * banks. */
#define LINE (CELLS * THREAD_COLUMNS)
#define PLANE ((LANES | 1) * LINE)
/* Where a step's elements lie in registers: as they do in memory. */
#define AT(side, outer, depth)                                                                     \
    (ALONG_K(side) ? (outer)*STEP + (depth) : (depth)*OWN(side) + (outer))

MR_FUNCTION void fetch_step(MR_BUFFERS, int side, element *to, mr_index batch, mr_index first,
                            mr_index start)
{
    MR_UNROLL
    for (int at = 0; at < OWN(side) * STEP; at += WIDTH(side)) {
        const int outer = ALONG_K(side) ? at / STEP : at % OWN(side);
        const int depth = ALONG_K(side) ? at % STEP : at / OWN(side);
        fetch(MR_PASS, side, to + at, batch, first + outer, start + depth);
    }
}

/* STEP divides K, so a step lies wholly within it or wholly beyond. */
MR_FUNCTION void multiply_step(element *sums, const element *a, const element *b, mr_index start)
{
    MR_UNROLL
    for (int depth = 0; depth < STEP; depth++) {
        MR_UNROLL
        for (int at = 0; at < THREAD_ROWS * THREAD_COLUMNS; at++)
            sums[at] =
                multiply_add(WITHIN_K(a[AT(LEFT, at / THREAD_COLUMNS, depth)], start),
                             WITHIN_K(b[AT(RIGHT, at % THREAD_COLUMNS, depth)], start), sums[at]);
    }
}

/* One lane's share of a cell. */
MR_FUNCTION void sum_cell(MR_BUFFERS, MR_LOCAL element *to, mr_index batch, mr_index top,
                          mr_index left, mr_index start)
{
    element sums[THREAD_ROWS * THREAD_COLUMNS];
    MR_UNROLL
    for (int at = 0; at < THREAD_ROWS * THREAD_COLUMNS; at++)
        sums[at] = ZERO;
    for (mr_index done = 0; done < SPAN; done += FLIGHT * LANES * STEP) {
        element a[FLIGHT][THREAD_ROWS * STEP], b[FLIGHT][THREAD_COLUMNS * STEP];
        MR_UNROLL
        for (int i = 0; i < FLIGHT; i++) {
            fetch_step(MR_PASS, LEFT, a[i], batch, top, start + done + i * LANES * STEP);
            fetch_step(MR_PASS, RIGHT, b[i], batch, left, start + done + i * LANES * STEP);
        }
        MR_UNROLL
        for (int i = 0; i < FLIGHT; i++)
            multiply_step(sums, a[i], b[i], start + done + i * LANES * STEP);
    }
    MR_UNROLL
    for (int at = 0; at < THREAD_ROWS * THREAD_COLUMNS; at++)
        to[at / THREAD_COLUMNS * PLANE + at % THREAD_COLUMNS] = sums[at];
}

/* Two chains of additions halve the wait. */
MR_FUNCTION element sum_lanes(MR_LOCAL const element *from)
{
    element sums[2] = {ZERO, ZERO};
    MR_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sums[lane % 2] = sums[lane % 2] + from[lane * LINE];
    return sums[0] + sums[1];
}

typedef struct {
    mr_index part, batch, top, left;
} corner;

MR_FUNCTION corner find_cell(mr_index group, u32 cell)
{
    const mr_index tiles_down = CEILING(M, ROWS), tiles_across = CEILING(N, COLUMNS);
    const mr_index stack = group / (tiles_down * tiles_across);
    const mr_index tile = group % (tiles_down * tiles_across);
    const corner found = {
        stack / CEILING(BATCH, STACK),
        stack % CEILING(BATCH, STACK) * STACK + (int)(cell / (DOWN * ACROSS)),
        tile / tiles_across * ROWS + (int)(cell / ACROSS % DOWN * THREAD_ROWS),
        tile % tiles_across * COLUMNS + (int)(cell % ACROSS * THREAD_COLUMNS),
    };
    return found;
}

MR_KERNEL
{
    MR_SHARED_ARRAY(element, partial, THREAD_ROWS * PLANE);

    /* Neighbouring threads read neighbours in memory: RUN lanes along K, and then the cells. */
    const u32 thread = mr_thread();
    const u32 cell = thread / RUN % CELLS, lane = thread / (RUN * CELLS) * RUN + thread % RUN;
    if (lane < LANES) {
        const corner own = find_cell(mr_group(), cell);
        sum_cell(MR_PASS, partial + lane * LINE + cell * THREAD_COLUMNS,
                 LESSER(own.batch, BATCH - 1), own.top, own.left,
                 own.part * SPAN + (int)lane * STEP);
    }
    mr_barrier();

    MR_UNROLL
    for (int turn = 0; turn < CEILING(THREAD_ROWS * LINE, MR_THREADS * C_WIDTH); turn++) {
        const u32 at = (turn * MR_THREADS + thread) * C_WIDTH;
        const int y = at / LINE, x = at % THREAD_COLUMNS;
        const corner own = find_cell(mr_group(), at % LINE / THREAD_COLUMNS);
        if (y < THREAD_ROWS && own.batch < BATCH && own.top + y < M && own.left + x < N) {
            element sums[C_WIDTH];
            MR_UNROLL
            for (int i = 0; i < C_WIDTH; i++)
                sums[i] = sum_lanes(partial + y * PLANE + at % LINE + i);
            store_c_wide(own.part * BATCH + own.batch, own.top + y, own.left + x, sums);
        }
    }
}
