/* Gives the items of a kernel for small matrices to its threads or groups, TURNS to each. */
MR_KERNEL
{
#if IN_REGISTERS
    element table[HEIGHT * WIDTH];
#elif IN_LOCAL
    MR_SHARED element table[HEIGHT * WIDTH];
#else
    TABLE = tables + mr_group() * (HEIGHT * WIDTH);
#endif
    const mr_index first = (IN_REGISTERS ? mr_global() : mr_group()) * TURNS;
    const mr_index end = first + TURNS < ITEMS ? first + TURNS : ITEMS;
    int failed = 0;
    for (mr_index item = first; item < end; item++) {
        failed |= !work(MR_PASS, table, item);
        together();
    }
#ifdef fail_run
    if (failed)
        fail_run();
#endif
}
