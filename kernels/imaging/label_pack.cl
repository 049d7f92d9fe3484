/* Packs a word of pixels, and makes each of its runs a root. Follows label_runs.cl. */
MR_KERNEL
{
    const mr_index word = mr_global(), row = word / ROW_WORDS, column = word % ROW_WORDS * 32;
    if (word >= WORDS)
        return;
    u32 bits = 0;
    if (column <= COLUMNS - 32) {
        in_type pixels[32];
        load_in_wide(pixels, row, column);
        load_in_wide(pixels + 16, row, column + 16);
        MR_UNROLL
        for (int bit = 0; bit < 32; bit++)
            bits |= (u32)pixels[bit] << bit;
    } else {
        for (int bit = 0; bit < COLUMNS % 32; bit++)
            bits |= (u32)load_in(row, column + bit) << bit;
    }
    store_words(word, bits);
    for (int i = 0; i < mr_popcount(run_starts(bits)); i++)
        parents[place_of((u32)word * 16 + i, WORDS)] = (u32)word * 16 + i;
}
