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

/* Most words have few runs, so the first runs of all words lie together. */
MR_FUNCTION mr_index place_of(u32 run, mr_index words)
{
    return (mr_index)(run % 16) * words + (mr_index)(run / 16);
}

/* Shortens the path on the way. Other threads change `parents` meanwhile, but only ever to another
 * ancestor, so a value that is out of date is still a right way up. The loop has one exit, since
 * llvmpipe gave wrong roots when it had two. */
MR_FUNCTION u32 find_root(MR_GLOBAL u32 *parents, u32 run, mr_index words)
{
    u32 parent = parents[place_of(run, words)];
    while (parent != run) {
        const u32 above = parents[place_of(parent, words)];
        if (above != parent)
            mr_atomic_min(&parents[place_of(run, words)], above);
        run = parent;
        parent = above;
    }
    return run;
}
