/* A scatter for a CPU. A thread takes one part of ROWS rows, in order, into a table of its own.
 * `tables` is [sets, BUNDLES, PARTS, SIZE, ROWS]. Follows scatter_common.cl. */

#define WIDTH 8
#if IS_COMPLEX
#define WIDENED(value) mr_c128((value).x, (value).y)
#else
#define WIDENED(value) (value)
#endif

MR_FUNCTION void take(MR_GLOBAL tables_type *cells, const in_type *values, int stride)
{
    tables_type held[ROWS];
    FOR_ALL (row, ROWS)
        held[row] = merged(cells[row], WIDENED(values[row * stride]));
    FOR_ALL (row, ROWS)
        cells[row] = held[row];
}

MR_KERNEL
{
    const mr_index part = mr_group() % PARTS, bundle = mr_group() / PARTS % BUNDLES;
    const mr_index set = mr_group() / PARTS / BUNDLES;
    MR_GLOBAL tables_type *table = tables + mr_group() * SIZE * ROWS;
    for (mr_index cell = 0; cell < (mr_index)SIZE * ROWS; cell++)
        table[cell] = IDENTITY;
    const mr_index end = part < PARTS - 1 ? (part + 1) * PART : in_extent2;
    mr_index at = part * PART;
    for (; at <= end - WIDTH; at += WIDTH) {
        i32 own[WIDTH];
        in_type values[ROWS * WIDTH];
        load_keys_wide(own, set, at);
        FOR_ALL (row, ROWS)
            load_in_wide(values + row * WIDTH, set, ROW(bundle, row), at);
        FOR_ALL (i, WIDTH) {
            if (counts(own[i]))
                take(table + (mr_index)own[i] * ROWS, values + i, WIDTH);
        }
    }
    for (; at < end; at++) {
        const i32 key = load_keys(set, at);
        in_type values[ROWS];
        FOR_ALL (row, ROWS)
            values[row] = load_in(set, ROW(bundle, row), at);
        if (counts(key))
            take(table + (mr_index)key * ROWS, values, 1);
    }
}
