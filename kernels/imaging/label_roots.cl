/* Points a word's runs straight at their roots, and gives a bit for each that is one. Follows
 * label_runs.cl. */
MR_KERNEL
{
    const mr_index word = mr_global();
    if (word >= WORDS)
        return;
    const int runs = mr_popcount(run_starts(load_words(word)));
    u32 roots = 0;
    for (int i = 0; i < runs; i++) {
        const u32 run = (u32)word * 16 + i, root = find_root(parents, run, WORDS);
        if (root == run)
            roots |= 1u << i;
        else
            mr_atomic_min(&parents[place_of(run, WORDS)], root);
    }
    store_roots(word, roots);
}
