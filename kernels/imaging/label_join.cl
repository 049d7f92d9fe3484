/* Joins a word's runs to those that they touch in earlier words. Follows label_runs.cl. */

/* Joins the runs of a word to those of an earlier row's, at each contact's first bit. The other
 * row's bit lies `shift` further on. */
MR_FUNCTION void join_contacts(MR_BUFFERS, mr_index word, u32 bits, mr_index other, u32 contacts,
                               int shift)
{
    for (; contacts; contacts &= contacts - 1) {
        const int bit = mr_popcount(~contacts & (contacts - 1)), there = bit + shift;
        const mr_index holder = other + (there > 31) - (there < 0);
        join(parents, run_at(word, bits, bit), run_at(holder, load_words(holder), there & 31),
             WORDS);
    }
}

MR_FUNCTION void join_row(MR_BUFFERS, mr_index word, u32 bits, bool continues, mr_index other,
                          bool has_corners)
{
    const u32 above = load_words(other);
    const u32 before =
        (continues || has_corners) && word % ROW_WORDS > 0 ? load_words(other - 1) >> 31 : 0;
    /* A contact that began in the words to the left is joined there. */
    join_contacts(MR_PASS, word, bits, other, run_starts(bits & above) & ~(before & continues), 0);
    if (!has_corners)
        return;
    /* A corner matters only at the end of a run, and where there is no direct contact. */
    const u32 after = word % ROW_WORDS < ROW_WORDS - 1 ? load_words(other + 1) << 31 : 0;
    const u32 apart = bits & ~above;
    join_contacts(MR_PASS, word, bits, other, apart & ~(bits << 1) & (above << 1 | before), -1);
    join_contacts(MR_PASS, word, bits, other, apart & ~(bits >> 1) & (above >> 1 | after), 1);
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
        join(parents, run_at(word, bits, 0), run_at(word - 1, left, 31), WORDS);
    const mr_index extents[] = {LEADING_EXTENTS};
    /* The digits of `row` in base 3 are its offsets plus 1, so the first half come earlier. */
#if ROWS_AROUND <= 9
    MR_UNROLL
#endif
    for (int row = ROWS_AROUND / 2 - 1; row >= 0; row--) {
        mr_index stride = ROW_WORDS, other = word;
        int steps = 0, digits = row;
        bool exists = true;
        MR_UNROLL
        for (int axis = LEADING_AXES - 1; axis > 0; stride *= extents[axis--], digits /= 3) {
            const int offset = digits % 3 - 1;
            const mr_index place =
                axis > 1 ? word / stride % extents[axis] : FIRST_EXTENT_rest(word / stride);
            exists &= offset == 0 || place != (offset < 0 ? 0 : extents[axis] - 1);
            steps += offset != 0;
            other += offset * stride;
        }
        if (exists && steps <= CONNECTIVITY)
            join_row(MR_PASS, word, bits, continues, other, steps < CONNECTIVITY);
    }
}
