/* A union-find forest over 16 * WORDS runs, in which a parent is never greater than its child. */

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

/* Only a run that is still a root is given a parent. */
MR_FUNCTION void join(MR_GLOBAL u32 *parents, u32 a, u32 b, mr_index words)
{
    for (;;) {
        a = find_root(parents, a, words);
        b = find_root(parents, b, words);
        if (a == b)
            return;
        const u32 child = max(a, b);
        a = min(a, b);
        b = mr_atomic_compare_exchange(&parents[place_of(child, words)], child, a);
        if (b == child)
            return;
    }
}
