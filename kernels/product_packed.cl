/* Matrix products on a CPU.
 *
 * A group is one thread, and owns ROWS by COLUMNS results. It copies slabs DEPTH deep into local
 * memory, where they stay in cache, and sweeps them with a cell of THREAD_ROWS by VECTORS vectors
 * of sums in registers.
 *
 * The arithmetic is real. A complex a is two steps of depth, which meet the rows (b.x, b.y) and
 * (-b.y, b.x), so the sums come out as interleaved complex numbers. */
typedef REAL real;
typedef VECTOR vector;

#define REALS (1 + COMPLEX)
#define PANEL (VECTORS * LANES / REALS) /* columns of a cell */
#define PANELS (COLUMNS / PANEL)
/* The left slab keeps its layout. Its lines are padded so that they fall in different cache sets.
 */
#define PAD 16
#define ROW_STRIDE (A_ALONG_K ? DEPTH + PAD : 1)
#define DEPTH_STRIDE (A_ALONG_K ? 1 : ROWS + PAD)
#define LEFT_SIZE (A_ALONG_K ? ROWS * ROW_STRIDE : DEPTH * DEPTH_STRIDE)

MR_FUNCTION void pack_left(MR_BUFFERS, MR_LOCAL element *MR_RESTRICT slab, mr_index batch,
                           mr_index top, int rows, mr_index start, int depth)
{
    const int lines = A_ALONG_K ? rows : depth, length = A_ALONG_K ? depth : rows;
    const mr_index slow = A_ALONG_K ? top : start, fast = A_ALONG_K ? start : top;
    for (int line = 0; line < lines; line++)
        for (int i = 0; i < length; i++)
            slab[line * (A_ALONG_K ? ROW_STRIDE : DEPTH_STRIDE) + i] =
                load_a(batch, slow + line, fast + i);
}

MR_FUNCTION void put_right(MR_LOCAL element *panel, int depth, int column, element b)
{
    panel[depth * REALS * PANEL + column] = b;
#if COMPLEX
    panel[(depth * REALS + 1) * PANEL + column] = MAKE(-b.y, b.x);
#endif
}

MR_FUNCTION void pack_panel(MR_BUFFERS, MR_LOCAL element *MR_RESTRICT panel, mr_index batch,
                            mr_index left, int columns, mr_index start, int depth)
{
#if B_ALONG_K
    for (int j = 0; j < columns; j++)
        for (int k = 0; k < depth; k++)
            put_right(panel, k, j, load_b(batch, left + j, start + k));
#else
    for (int k = 0; k < depth; k++)
        for (int j = 0; j < columns; j++)
            put_right(panel, k, j, load_b(batch, start + k, left + j));
#endif
}

MR_FUNCTION void multiply_cell(MR_LOCAL vector *to, MR_LOCAL const real *left,
                               MR_LOCAL const vector *panel, int depth, bool first)
{
    vector sums[THREAD_ROWS * VECTORS];
    MR_UNROLL
    for (int at = 0; at < THREAD_ROWS * VECTORS; at++)
        sums[at] = 0;
    for (int k = 0; k < depth; k++, left += DEPTH_STRIDE * REALS, panel += VECTORS * REALS) {
        MR_UNROLL
        for (int half_step = 0; half_step < REALS; half_step++) {
            MR_UNROLL
            for (int at = 0; at < THREAD_ROWS * VECTORS; at++)
                sums[at] += left[at / VECTORS * ROW_STRIDE * REALS + half_step] *
                            panel[half_step * VECTORS + at % VECTORS];
        }
    }
    MR_UNROLL
    for (int at = 0; at < THREAD_ROWS * VECTORS; at++) {
        MR_LOCAL vector *sum = to + at / VECTORS * PANELS * VECTORS + at % VECTORS;
        *sum = first ? sums[at] : *sum + sums[at];
    }
}

/* Cells overhang the matrices' edges. Whatever lay there could be subnormal, and so slow. */
MR_FUNCTION void clear(MR_LOCAL element *slab, int count)
{
    for (int i = 0; i < count; i++)
        slab[i] = ZERO;
}

MR_KERNEL
{
    MR_SHARED_ARRAY(element, lefts, LEFT_SIZE);
    MR_SHARED_ARRAY(element, panel, DEPTH * REALS * PANEL);
    MR_SHARED_ARRAY(element, sums, ROWS * COLUMNS);

    const mr_index tiles_down = CEILING(M, ROWS), tiles_across = CEILING(N, COLUMNS);
    const mr_index matrix = mr_group() / (tiles_down * tiles_across);
    const mr_index tile = mr_group() % (tiles_down * tiles_across);
    const mr_index top = tile / tiles_across * ROWS, left = tile % tiles_across * COLUMNS;
    const mr_index batch = matrix % BATCH, first = matrix / BATCH * SPAN;
    const int rows = M % ROWS ? LESSER(M - top, ROWS) : ROWS;
    const int columns = N % COLUMNS ? LESSER(N - left, COLUMNS) : COLUMNS;

    if (rows % THREAD_ROWS)
        clear(lefts, LEFT_SIZE);
    if (columns < PANEL)
        clear(panel, DEPTH * REALS * PANEL);
    for (mr_index start = first; start < first + SPAN && start < K; start += DEPTH) {
        const int depth = RAGGED_K ? LESSER(K - start, DEPTH) : DEPTH;
        pack_left(MR_PASS, lefts, batch, top, rows, start, depth);
        for (int j = 0; j < columns; j += PANEL) {
            if (j + PANEL <= columns)
                pack_panel(MR_PASS, panel, batch, left + j, PANEL, start, depth);
            else
                pack_panel(MR_PASS, panel, batch, left + j, N % PANEL, start, depth);
            for (int i = 0; i < rows; i += THREAD_ROWS)
                multiply_cell((MR_LOCAL vector *)(sums + i * COLUMNS + j),
                              (MR_LOCAL const real *)(lefts + i * ROW_STRIDE),
                              (MR_LOCAL const vector *)panel, depth, start == first);
        }
    }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            store_c(matrix, top + i, left + j, sums[i * COLUMNS + j]);
}
