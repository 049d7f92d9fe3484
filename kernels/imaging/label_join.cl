/* Joins a word's runs to those that they touch in earlier words. Follows label_runs.cl. */

/* Only a run that is still a root is given a parent. */
MR_FUNCTION void join(MR_GLOBAL u32 *parents, u32 a, u32 b)
{
    for (;;) {
        a = find_root(parents, a);
        b = find_root(parents, b);
        if (a == b)
            return;
        const u32 child = max(a, b);
        a = min(a, b);
        b = mr_atomic_compare_exchange(&parents[place_of(child)], child, a);
        if (b == child)
            return;
    }
}

MR_KERNEL
{
    const mr_index word = mr_global();
    const u32 bits = word < WORDS ? load_words(word) : 0;
    if (!bits)
        return;
    const u32 left = word % ROW_WORDS > 0 ? load_words(word - 1) : 0;
    const bool continues = bits & left >> 31;
    if (continues)
        join(parents, run_at(word, bits, 0), run_at(word - 1, left, 31));
    const mr_index extents[] = {LEADING_EXTENTS};
    mr_index stride = ROW_WORDS;
    MR_UNROLL
    for (int axis = LEADING_AXES - 1; axis >= 0; stride *= extents[axis--]) {
        if (word / stride % extents[axis] == 0)
            continue;
        const mr_index other = word - stride;
        const u32 other_bits = load_words(other);
        u32 contacts = run_starts(bits & other_bits);
        /* A contact that began in the words to the left is joined there. */
        if (continues && load_words(other - 1) >> 31)
            contacts &= ~1u;
        for (; contacts; contacts &= contacts - 1) {
            const int bit = mr_popcount(~contacts & (contacts - 1));
            join(parents, run_at(word, bits, bit), run_at(other, other_bits, bit));
        }
    }
}
