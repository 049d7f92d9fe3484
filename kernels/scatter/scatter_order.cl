/* Sorts each tile of `keys` [HEIGHT, LENGTH], for scatter_tiles.cl. Follows scatter_common.cl.
 *
 * `places` says where each element goes. The elements of one key are then a segment. `segments` has
 * each one's key and last place, as key * TILE + place, and `ends` has a bit for those places. */

#define TILE (MR_THREADS * ITEMS)
#define ACROSS ((LENGTH + TILE_LENGTH - 1) / TILE_LENGTH)
#define PADDED(place) ((place) + (place) / ITEMS)

/* The steps of a bitonic merge that stay within one thread's words. */
MR_FUNCTION void merge_own(u32 *own, int span)
{
    MR_UNROLL
    for (int step = ITEMS / 2; step > 0; step /= 2) {
        FOR_ALL (i, ITEMS) {
            if (i & step || step >= span)
                continue;
            const u32 low = min(own[i], own[i + step]), high = max(own[i], own[i + step]);
            const bool falls = (mr_thread() * ITEMS + i) & span;
            own[i] = falls ? high : low;
            own[i + step] = falls ? low : high;
        }
    }
}

MR_FUNCTION void sort_words(u32 *own, MR_LOCAL u32 *words)
{
    const int thread = mr_thread();
    for (int span = 2; span <= TILE; span *= 2) {
        for (int step = span / 2 / ITEMS; step > 0; step /= 2) {
            const bool keeps_low = !(thread & step) == !(thread * ITEMS & span);
            mr_barrier();
            FOR_ALL (i, ITEMS)
                words[thread * (ITEMS + 1) + i] = own[i];
            mr_barrier();
            FOR_ALL (i, ITEMS) {
                const u32 other = words[(thread ^ step) * (ITEMS + 1) + i];
                own[i] = keeps_low ? min(own[i], other) : max(own[i], other);
            }
        }
        merge_own(own, span);
    }
}

MR_KERNEL
{
    MR_SHARED u32 words[PADDED(TILE)];
    MR_SHARED u32 firsts[MR_THREADS + 1];
    const mr_index tile = mr_group();
    const int thread = mr_thread();
    u32 own[ITEMS + 1], marks = 0;
    FOR_ALL (i, ITEMS) {
        const int place = i * MR_THREADS + thread;
        const mr_index row = tile / ACROSS * (TILE / TILE_LENGTH) + place / TILE_LENGTH;
        const mr_index column = tile % ACROSS * TILE_LENGTH + place % TILE_LENGTH;
        const i32 key = row < HEIGHT && column < LENGTH ? load_keys(row, column) : -1;
        own[i] = (u32)(counts(key) ? key : SIZE) * TILE + place;
    }
    sort_words(own, words);
    firsts[thread] = own[0];
    mr_barrier();
    own[ITEMS] = thread + 1 < MR_THREADS ? firsts[thread + 1] : (u32)SIZE * TILE;
    FOR_ALL (i, ITEMS) {
        marks |= (u32)(own[i] / TILE != own[i + 1] / TILE) << i;
        words[own[i] % TILE] = PADDED(thread * ITEMS + i);
    }
    mr_barrier();
    firsts[thread] = mr_popcount(marks);
    mr_barrier();
    int segment = 0;
    for (int other = 0; other < thread; other++)
        segment += firsts[other];
    FOR_ALL (i, ITEMS) {
        store_places(tile, i * MR_THREADS + thread, (u16)words[i * MR_THREADS + thread]);
        if (marks >> i & 1)
            segments[tile * segments_extent1 + segment++] =
                own[i] / TILE * TILE + thread * ITEMS + i;
    }
    store_ends(tile, thread, marks);
    if (thread == MR_THREADS - 1)
        store_count(tile, segment);
}
