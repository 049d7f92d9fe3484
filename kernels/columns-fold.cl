/* One fold of a kernel of columns, whose words FOLD() names. */
MR_FUNCTION void FOLD(clear)(FOLD(block) * totals)
{
    MR_EACH(row, ROWS) MR_EACH(lane, LANES) FOLD(put)(totals, row, lane, FOLD(empty)());
}

/* Gives the whole team the sum of its totals, a BATCH of lanes at a time. */
MR_FUNCTION void FOLD(join)(FOLD(block) * totals, int member, MR_LOCAL FOLD(state) * shared)
{
#if TEAM > 1
    shared += mr_thread();
    MR_EACH(row, ROWS) MR_EVERY(first, LANES, BATCH)
    {
        if (row || first)
            mr_barrier();
        MR_EACH(lane, BATCH) shared[lane * MR_THREADS] = FOLD(get)(totals, row, first + lane);
        for (int count = TEAM; count > 1; count = (count + 1) / 2) {
            mr_barrier();
            if (member < count / 2) {
                MR_EVERY(own, BATCH * MR_THREADS, MR_THREADS)
                shared[own] = FOLD(merge)(shared[own], shared[own + (count + 1) / 2 * ACROSS]);
            }
        }
        mr_barrier();
        MR_EACH(lane, BATCH)
        FOLD(put)(totals, row, first + lane, shared[lane * MR_THREADS - member * ACROSS]);
    }
#endif
}
