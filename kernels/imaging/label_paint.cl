/* Gives PIXELS pixels of a word their root's place among all roots, from 1. `ends` counts the roots
 * up to each word's end. Follows label_runs.cl. */
MR_KERNEL
{
    const mr_index word = mr_global() / (32 / PIXELS), row = word / ROW_WORDS;
    const int first = mr_thread() % (32 / PIXELS) * PIXELS;
    const mr_index column = word % ROW_WORDS * 32 + first;
    if (word >= WORDS)
        return;
    const u32 bits = load_words(word), fresh = run_starts(bits >> first);
    i32 labels[PIXELS], label = 0;
    MR_UNROLL
    for (int i = 0; i < PIXELS; i++) {
        if (fresh >> i & 1) {
            const u32 root = load_parents(place_of(run_at(word, bits, first + i), WORDS));
            label = load_ends(root / 16) - mr_popcount(load_roots(root / 16) >> root % 16 >> 1);
        }
        labels[i] = bits >> (first + i) & 1 ? label : 0;
    }
    if (column <= COLUMNS - PIXELS) {
        store_out_wide(row, column, labels);
        return;
    }
    MR_UNROLL
    for (int i = 0; i < PIXELS; i++)
        if (i < COLUMNS - column)
            store_out(row, column + i, labels[i]);
}
