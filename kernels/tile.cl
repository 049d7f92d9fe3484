/* What the generated code of a tile uses. */
#define TILE_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TILE_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TILE_CLAMP(i, least, most) TILE_MIN(TILE_MAX(i, least), most)

/* Over a thread's block: registers on a GPU, and a loop that vectorises on a CPU. */
#if MR_CPU
#define TILE_EACH(name, count) for (int name = 0; name < (count); name++)
#else
#define TILE_EACH MR_EACH
#endif

/* The step between lanes. */
#define TILE_START const int TILE_LANE = 1

#if MR_CPU
/* A lane of a chunk. The index of arrays is as wide as an address, so that offsets become part of
 * the instructions. */
#define TILE_PLACE                                                                                 \
    const int lane = chunk + part;                                                                 \
    const ptrdiff_t slot = (ptrdiff_t)chunk + part
/* The lane's index in an array. The bound changes nothing, but keeps the compiler from regrouping
 * the sum, after which it would have to test for overflow. */
#define TILE_WITHIN(left) (TILE_MAX((left) + chunk, 0) + part)
/* As mr_edge_near(), for cells that come in groups of `pitch`. */
#define TILE_EDGE(i, n, mode, pitch)                                                               \
    (mr_edge_near(((i) + (n)) / pitch - (n) / pitch, (n) / pitch, mode) * pitch +                  \
     ((i) + (n)) % pitch)
#define TILE_PREFETCH MR_PREFETCH
/* Each lane of the first range that is not in the second. */
#define TILE_OUTSIDE(from, to, low, high)                                                          \
    MR_ROLLED for (int lane = from < low ? from : high; lane < to;                                 \
                   lane = lane + 1 == low ? high : lane + 1)
#endif

#if MR_PTX
#define TILE_PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#endif

/* A barrier that only some groups need. Few compilers but NVIDIA's are trusted with a condition,
 * and merged groups meet their barriers together. */
#if MR_WARP && !defined(MR_MERGED_THREADS)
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
