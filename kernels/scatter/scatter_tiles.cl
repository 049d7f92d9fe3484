/* A scatter of many rows with the same keys, whose tiles scatter_order.cl has sorted. A group takes
 * one part of the tiles, for ROWS rows in turn. It reads a tile as it lies in memory, and puts it
 * in order in shared memory. `in` is [1, rows, HEIGHT, LENGTH], and `tables` is [rows, PARTS,
 * SIZE]. Follows scatter_common.cl. */

#define TILE (MR_THREADS * ITEMS)
#define ACROSS ((LENGTH + TILE_LENGTH - 1) / TILE_LENGTH)
#define PADDED(place) ((place) + (place) / ITEMS)

/* Elements past the edges have no key, so any value will do. */
MR_FUNCTION void load_tile(MR_BUFFERS, in_type *held, mr_index frame, mr_index tile)
{
    FOR_ALL (run, ITEMS / WIDTH) {
        const int place = (run * MR_THREADS + mr_thread()) * WIDTH;
        const mr_index row = tile / ACROSS * (TILE / TILE_LENGTH) + place / TILE_LENGTH;
        const mr_index column = tile % ACROSS * TILE_LENGTH + place % TILE_LENGTH;
        load_in_wide(held + run * WIDTH, 0, frame, min(row, (mr_index)(HEIGHT - 1)),
                     min(column, (mr_index)(LENGTH - WIDTH)));
    }
}

/* Leaves the total of each piece of a segment at its last place. Threads' blocks cut the pieces. */
MR_FUNCTION void total_pieces(MR_LOCAL in_type *block, u32 ends)
{
    in_type own[ITEMS], total = IDENTITY;
    FOR_ALL (i, ITEMS)
        own[i] = block[i];
    FOR_ALL (i, ITEMS) {
        total = merged(total, own[i]);
        if (i == ITEMS - 1 || ends >> i & 1) {
            block[i] = total;
            total = IDENTITY;
        }
    }
}

MR_FUNCTION in_type total_segment(MR_LOCAL in_type *sorted, u32 previous, u32 segment)
{
    const int last = segment % TILE;
    in_type total = sorted[PADDED(last)];
    for (int block = (previous + 1) % TILE / ITEMS; block < last / ITEMS; block++)
        total = merged(total, sorted[block * (ITEMS + 1) + ITEMS - 1]);
    return total;
}

#define PREVIOUS(tile, segment) ((segment) ? load_segments(tile, (segment)-1) : TILE - 1)

MR_FUNCTION void take_tile(MR_BUFFERS, MR_LOCAL in_type *sorted, mr_index tile, mr_index part,
                           mr_index first, mr_index end)
{
    const int thread = mr_thread(), count = load_count(tile);
    const u32 ends = load_ends(tile, thread);
    /* Most tiles have no more segments than threads. */
    const u32 own = thread < count ? load_segments(tile, thread) : 0;
    const u32 previous = thread < count ? PREVIOUS(tile, thread) : 0;
    u16 places[ITEMS];
    in_type held[ITEMS];
    FOR_ALL (run, ITEMS / WIDTH)
        load_places_wide(places + run * WIDTH, tile, (run * MR_THREADS + thread) * WIDTH);
    load_tile(MR_PASS, held, first, tile);
    for (mr_index frame = first; frame < end; frame++) {
        MR_GLOBAL in_type *table = tables + (frame * PARTS + part) * SIZE;
#if MR_OPENCL
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#else
        mr_barrier();
#endif
        FOR_ALL (i, ITEMS)
            sorted[places[i]] = held[i];
        const in_type so_far = thread < count ? table[own / TILE] : IDENTITY;
        if (frame + 1 < end)
            load_tile(MR_PASS, held, frame + 1, tile);
        mr_barrier();
        total_pieces(sorted + thread * (ITEMS + 1), ends);
        mr_barrier();
        if (thread < count)
            table[own / TILE] = merged(so_far, total_segment(sorted, previous, own));
        for (int next = thread + MR_THREADS; next < count; next += MR_THREADS) {
            const u32 segment = load_segments(tile, next);
            table[segment / TILE] =
                merged(table[segment / TILE], total_segment(sorted, PREVIOUS(tile, next), segment));
        }
    }
}

MR_KERNEL
{
    MR_SHARED in_type sorted[PADDED(TILE)];
    const mr_index part = mr_group() % PARTS, first = mr_group() / PARTS * ROWS;
    const mr_index end = min(first + ROWS, (mr_index)in_extent1);
    for (mr_index frame = first; frame < end; frame++) {
        for (int key = mr_thread(); key < SIZE; key += MR_THREADS)
            tables[(frame * PARTS + part) * SIZE + key] = IDENTITY;
    }
    for (mr_index tile = part; tile < count_extent0; tile += PARTS)
        take_tile(MR_PASS, sorted, tile, part, first, end);
}
