/* What the stages of labelling share. Each row is packed into words of 32 pixels, and the nodes of
 * a union-find forest are the runs of set bits within a word. A run's number is 16 times its word
 * plus its place among the word's runs, so numbers rise in scan order. A parent is never greater
 * than its child, which makes each object's root its first run, whatever the order of the unions.
 */

#define ROW_WORDS ((COLUMNS + 31) / 32)

MR_FUNCTION u32 run_starts(u32 bits)
{
    return bits & ~(bits << 1);
}

/* The run that holds a set bit. */
MR_FUNCTION u32 run_at(mr_index word, u32 bits, int bit)
{
    return (u32)word * 16 + mr_popcount(run_starts(bits) << (31 - bit)) - 1;
}
