/* What the generated code of a tile uses. */
#define TILE_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TILE_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TILE_CLAMP(i, least, most) TILE_MIN(TILE_MAX(i, least), most)
/* `turns` is a multiple of `n` that makes `i` positive. */
#define TILE_WRAP(i, n, turns) ((mr_index)(((mr_unsigned)(i) + (turns)) % (n)))

/* Over a thread's block: registers on a GPU, and a loop that vectorises on a CPU. */
#if MR_CPU
#define TILE_EACH(name, count) for (int name = 0; name < (count); name++)
#else
#define TILE_EACH MR_EACH
#endif

/* The step between lanes. If a CPU's compiler knew it, it would carry each neighbour from one lane
 * to the next in a register, and then fail to vectorise the loop. */
#if MR_CPU
#define TILE_START                                                                                 \
    volatile int hidden_one = 1;                                                                   \
    const int TILE_LANE = hidden_one
#else
#define TILE_START const int TILE_LANE = 1
#endif

/* A barrier that only some groups need. Few compilers but NVIDIA's are trusted with a condition. */
#if MR_WARP
#define TILE_BARRIER_IF(condition)                                                                 \
    if (condition)                                                                                 \
    mr_barrier()
#else
#define TILE_BARRIER_IF(condition) mr_barrier()
#endif

/* Leaves in `total` the fold of a team's states, at least in the team's first thread. A team is a
 * warp where there are warps, and else the group. */
#if MR_WARP
#define TILE_TEAM MR_WARP
#define TILE_FOLD(fold, total)                                                                     \
    MR_EACH(level, 5) total = fold##_merge(total, fold##_across(total, 1 << level))
#elif MR_THREADS > 1
#define TILE_TEAM MR_THREADS
#define TILE_FOLD(fold, total)                                                                     \
    for (int apart = MR_THREADS / 2; apart > 0; apart /= 2) {                                      \
        if (mr_thread() >= apart && mr_thread() < 2 * apart)                                       \
            fold##_shared[mr_thread()] = total;                                                    \
        mr_barrier();                                                                              \
        if (mr_thread() < apart)                                                                   \
            total = fold##_merge(total, fold##_shared[mr_thread() + apart]);                       \
    }                                                                                              \
    mr_barrier()
#else
#define TILE_TEAM 1
#define TILE_FOLD(fold, total)
#endif
