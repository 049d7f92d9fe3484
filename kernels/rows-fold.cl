/* One fold of a row-wise kernel, whose words FOLD() names. The whole team gets the result. */
MR_FUNCTION FOLD(state)
    FOLD(row)(MR_BUFFERS, const known_folds *known, piece_place at, MR_LOCAL FOLD(state) * shared)
{
    FOLD(block) lanes;
    MR_EACH(lane, FOLD(lanes)) FOLD(put)(&lanes, 0, lane, FOLD(empty)());
    EACH_COLUMN(at, FOLD(wide)(MR_PASS, known, at.row, column, &lanes),
                FOLD(single)(MR_PASS, known, at.row, column, &lanes))
    MR_EACH(level, 4) MR_EACH(lane, 8)
    {
        const int apart = FOLD(lanes) / 2 >> level;
        if (lane < apart) {
            const FOLD(state) other = FOLD(get)(&lanes, 0, lane + apart);
            FOLD(put)(&lanes, 0, lane, FOLD(merge)(FOLD(get)(&lanes, 0, lane), other));
        }
    }
    FOLD(state) total = FOLD(get)(&lanes, 0, 0);

#if MR_WARP
    MR_EACH(level, 5)
    {
        if (1 << level < TEAM)
            total = FOLD(merge)(total, FOLD(across)(total, 1 << level));
    }
#if TEAM > MR_WARP
    shared += (mr_thread() - at.member) / MR_WARP;
    if (at.member % MR_WARP == 0)
        shared[at.member / MR_WARP] = total;
    mr_barrier();
    total = shared[0];
    MR_EACH(warp, TEAM / MR_WARP - 1) total = FOLD(merge)(total, shared[warp + 1]);
#endif
#elif TEAM > 1
    shared += mr_thread() - at.member;
    shared[at.member] = total;
    for (int apart = TEAM / 2; apart > 0; apart /= 2) {
        mr_barrier();
        if (at.member < apart)
            shared[at.member] = FOLD(merge)(shared[at.member], shared[at.member + apart]);
    }
    mr_barrier();
    total = shared[0];
#endif
    return total;
}
