/* Sorts short lines along the middle axis of [outer, length, inner], with a bitonic network on
 * 2^LEVELS keys. Follows keys.cl. A group takes LINES lines. Equal keys keep their order, because
 * where that matters their first places are compared too. */

#define PADDED (1 << LEVELS)
#define ALL_LINES ((mr_index)in_extent0 * in_extent2)

/* Neighbouring threads, or passes of a loop, get elements that are neighbours in memory. */
#define LINE_OF(at) (in_extent2 > 1 ? (at) % LINES : (at) / PADDED)
#define PLACE_OF(at) (in_extent2 > 1 ? (at) / LINES : (at) % PADDED)

MR_FUNCTION key_type load_key(MR_BUFFERS, int own_line, int place)
{
    const mr_index line = mr_group() * LINES + own_line;
    if (line >= ALL_LINES || place >= in_extent1)
        return KEY_LAST;
    return TO_KEY(load_in(line / in_extent2, place, line % in_extent2));
}

MR_FUNCTION void store_key(MR_BUFFERS, int own_line, int place, key_type key, int source)
{
    const mr_index line = mr_group() * LINES + own_line;
    if (line >= ALL_LINES || place >= in_extent1)
        return;
#if WITH_VALUES
    store_out(line / in_extent2, place, line % in_extent2, from_key(key));
#endif
#if WITH_ORDER
    store_order(line / in_extent2, place, line % in_extent2, source);
#endif
}

#if MR_CPU
/* Each lane of a vector sorts a line of its own. */
#if KEY_BITS == 64
typedef ulong lane_type;
typedef ulong16 lanes;
#else
typedef uint lane_type;
typedef uint16 lanes;
#endif

MR_FUNCTION void order_pair(lane_type *keys, lane_type *sources, int low, int high)
{
    const lanes a = vload16(low, keys), b = vload16(high, keys);
    vstore16(a < b ? a : b, low, keys);
    vstore16(a < b ? b : a, high, keys);
#if WITH_ORDER
    const lanes p = vload16(low, sources), q = vload16(high, sources);
    vstore16(a < b || (a == b && p < q) ? p : q, low, sources);
    vstore16(a < b || (a == b && p < q) ? q : p, high, sources);
#endif
}

/* The first step of each merge pairs mirror images, so that all pairs are put in rising order.
 * Padding then never moves, and need not be there. */
MR_FUNCTION void sort_lanes(lane_type *keys, lane_type *sources)
{
    for (int block = 2; block <= PADDED; block *= 2)
        for (int gap = block / 2; gap > 0; gap /= 2)
            for (int high = gap; high < in_extent1; high = (high + 1) | gap)
                order_pair(keys, sources, high ^ (gap == block / 2 ? block - 1 : gap), high);
}
#else
/* A thread holds 2^HELD keys at a time, and so makes HELD steps between two barriers. */
#define ITEMS (1 << HELD)
#if KEY_BITS == 64
typedef u64 held_key;
#else
typedef u32 held_key;
#endif

/* Other compilers are slow to unroll loops that hold barriers. */
#if MR_WARP
#define UNROLL_ON_WARPS MR_UNROLL
#else
#define UNROLL_ON_WARPS _Pragma("unroll 1")
#endif

/* Spreads every pattern of access below over all banks. */
MR_FUNCTION int banked(int at)
{
    return at ^ (at >> 4 & 31);
}

/* The steps of merge `level` that pair places which differ in one of the HELD bits from `low` on.
 * `top` is the highest such bit. */
MR_FUNCTION void merge_held(held_key *keys, int *sources, int base, int level, int low, int top)
{
    MR_UNROLL
    for (int bit = HELD - 1; bit >= 0; bit--) {
        MR_UNROLL
        for (int i = 0; i < ITEMS; i++) {
            const int j = i | 1 << bit;
            if (bit + low > top || i == j)
                continue;
            const bool falls = level < LEVELS && ((base | i << low) >> level & 1);
            const held_key a = keys[i], b = keys[j];
            const int p = sources[i], q = sources[j];
            const bool swap = (a > b || (WITH_ORDER && a == b && p > q)) != falls;
            keys[i] = WITH_ORDER ? (swap ? b : a) : falls ? max(a, b) : min(a, b);
            keys[j] = WITH_ORDER ? (swap ? a : b) : falls ? min(a, b) : max(a, b);
            sources[i] = swap ? q : p;
            sources[j] = swap ? p : q;
        }
    }
}

/* One visit to shared memory, for the merges from `first` to `last`. */
MR_FUNCTION void visit(MR_LOCAL key_type *all_keys, MR_LOCAL u16 *all_sources, int first, int last,
                       int top)
{
    const int low = top < HELD ? 0 : top - HELD + 1;
    const int base = mr_thread() >> low << (low + HELD) | (mr_thread() & ((1 << low) - 1));
    held_key keys[ITEMS];
    int sources[ITEMS];
    MR_UNROLL
    for (int i = 0; i < ITEMS; i++) {
        keys[i] = all_keys[banked(base) ^ banked(i << low)];
        sources[i] = WITH_ORDER ? all_sources[banked(base) ^ banked(i << low)] : 0;
    }
    UNROLL_ON_WARPS
    for (int level = first; level <= last; level++)
        merge_held(keys, sources, base, level, low, min(top, level - 1));
    MR_UNROLL
    for (int i = 0; i < ITEMS; i++) {
        all_keys[banked(base) ^ banked(i << low)] = keys[i];
        if (WITH_ORDER)
            all_sources[banked(base) ^ banked(i << low)] = sources[i];
    }
}
#endif

MR_KERNEL
{
#if MR_CPU
    lane_type keys[in_extent1 * LINES], sources[WITH_ORDER ? in_extent1 * LINES : 1];
    for (int at = 0; at < in_extent1 * LINES; at++) {
        keys[at] = load_key(MR_PASS, at % LINES, at / LINES);
        sources[WITH_ORDER ? at : 0] = at / LINES;
    }
    sort_lanes(keys, sources);
    for (int at = 0; at < in_extent1 * LINES; at++)
        store_key(MR_PASS, at % LINES, at / LINES, keys[at], sources[WITH_ORDER ? at : 0]);
#else
    MR_SHARED key_type keys[LINES * PADDED];
    MR_SHARED u16 sources[WITH_ORDER ? LINES * PADDED : 1];
    MR_UNROLL
    for (int i = 0; i < ITEMS; i++) {
        const int at = i * MR_THREADS + mr_thread(),
                  to = banked(LINE_OF(at) * PADDED + PLACE_OF(at));
        keys[to] = load_key(MR_PASS, LINE_OF(at), PLACE_OF(at));
        if (WITH_ORDER)
            sources[to] = PLACE_OF(at);
    }
    mr_barrier();
    const int early = LEVELS < HELD ? LEVELS : HELD;
    visit(keys, sources, 1, early, early - 1);
    mr_barrier();
    UNROLL_ON_WARPS
    for (int level = HELD + 1; level <= LEVELS; level++) {
        UNROLL_ON_WARPS
        for (int top = level - 1; top >= 0; top -= HELD) {
            visit(keys, sources, level, level, top);
            mr_barrier();
        }
    }
    MR_UNROLL
    for (int i = 0; i < ITEMS; i++) {
        const int at = i * MR_THREADS + mr_thread(),
                  from = banked(LINE_OF(at) * PADDED + PLACE_OF(at));
        store_key(MR_PASS, LINE_OF(at), PLACE_OF(at), keys[from], WITH_ORDER ? sources[from] : 0);
    }
#endif
}
