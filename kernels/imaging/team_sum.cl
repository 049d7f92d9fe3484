/* Running sums across a team: TEAM neighbouring threads of a group. TEAM is a power of two, or the
 * whole group. */

#define TEAM_SHARED (MR_WARP ? MR_THREADS / 32 + 1 : MR_THREADS)

/* The sum over the threads before this one, and in `total` over all. The whole group calls. */
MR_FUNCTION sum_type sum_before(sum_type x, sum_type *total, MR_LOCAL sum_type *shared)
{
    const int thread = mr_thread(), member = thread % TEAM;
    sum_type before = SUM_ZERO;
#if TEAM == 1
    *total = x;
#elif MR_WARP
    const int lane = thread % 32;
    MR_UNROLL
    for (int step = 1; step < TEAM && step < 32; step *= 2) {
        const sum_type other = mr_shuffle(x, (lane - step) & 31);
        if (member % 32 >= step)
            x = other + x;
    }
    const sum_type previous = mr_shuffle(x, (lane - 1) & 31);
    if (member % 32 > 0)
        before = previous;
#if TEAM <= 32
    *total = mr_shuffle(x, lane | (TEAM - 1));
#else
    if (lane == 31)
        shared[thread / 32] = x;
    mr_barrier();
    sum_type sum = SUM_ZERO;
    MR_UNROLL
    for (int warp = 0; warp < TEAM / 32; warp++) {
        if (warp == member / 32)
            before = sum + before;
        sum = sum + shared[(thread - member) / 32 + warp];
    }
    *total = sum;
    mr_barrier();
#endif
#else
    shared[thread] = x;
    mr_barrier();
    for (int step = 1; step < TEAM; step *= 2) {
        if (member >= step)
            x = shared[thread - step] + x;
        mr_barrier();
        shared[thread] = x;
        mr_barrier();
    }
    if (member > 0)
        before = shared[thread - 1];
    *total = shared[thread - member + TEAM - 1];
    mr_barrier();
#endif
    return before;
}
