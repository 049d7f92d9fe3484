/* One stable pass of a radix sort: moves each row's keys into the order of their byte at SHIFT.
 * Follows keys.cl and team_sum.cl.
 *
 * A group takes one part of a row. `ends` holds the running sum of the counts, by digit and then by
 * part, so it says where this part's keys of each digit go. No group waits for another. */

#define DIGITS 256
#define TILE (MR_THREADS * ITEMS)
#define WARPS (MR_THREADS / 32)

MR_FUNCTION int digit_of(key_type key)
{
    return (int)(key >> SHIFT) & (DIGITS - 1);
}

MR_FUNCTION mr_index first_place(MR_BUFFERS, mr_index row, mr_index part, int digit)
{
    const mr_index at = (mr_index)digit * PARTS + part;
    return at == 0 ? 0 : (mr_index)load_ends(row, at - 1);
}

MR_FUNCTION void move(MR_BUFFERS, mr_index row, mr_index from, mr_index to, key_type key)
{
#if WITH_VALUES
    store_out(row, to, FROM_KEY(key));
#endif
#if WITH_ORDER
    store_order(row, to, SOURCE);
#endif
}

#if !MR_CPU
/* Takes the next place from a digit's counter. The 32 threads of a warp take theirs in turn. */
MR_FUNCTION int take_place(int digit, MR_LOCAL u32 *counters, MR_LOCAL u32 *voters)
{
    const int lane = mr_thread() % 32;
#if SHIFT == 0 && !WITH_ORDER
    /* No earlier pass has left an order to keep. */
    return mr_atomic_add(&counters[digit], 1u);
#elif MR_WARP
    u32 peers = ~0u;
    MR_UNROLL
    for (int bit = 1; bit < DIGITS; bit *= 2) {
        const bool set = digit & bit;
        const u32 votes = mr_ballot(set);
        peers &= set ? votes : ~votes;
    }
    const int last = 31 - mr_leading_zeros(peers), before = mr_popcount(peers & ((1u << lane) - 1));
    u32 first = 0;
    if (lane == last)
        first = mr_atomic_add(&counters[digit], (u32)before + 1);
    return mr_shuffle(first, last) + before;
#else
    mr_atomic_or(&voters[digit], 1u << lane);
    mr_barrier();
    const u32 peers = voters[digit];
    const int place = counters[digit] + mr_popcount(peers & ((1u << lane) - 1));
    mr_barrier();
    if (peers >> lane == 1) {
        counters[digit] = place + 1;
        voters[digit] = 0;
    }
    mr_barrier();
    return place;
#endif
}

/* Turns each warp's counts into its first places in the tile. Thread d looks after digit d: gives
 * its first place, and its count in `count`. */
MR_FUNCTION u32 share_out(MR_LOCAL u32 *counters, MR_LOCAL u32 *shared, u32 *count)
{
    const int digit = mr_thread();
    u32 total;
    *count = 0;
    MR_UNROLL
    for (int warp = 0; warp < WARPS && digit < DIGITS; warp++)
        *count += counters[warp * DIGITS + digit];
    const u32 first = sum_before(*count, &total, shared);
    u32 next = first;
    MR_UNROLL
    for (int warp = 0; warp < WARPS && digit < DIGITS; warp++) {
        const u32 own = counters[warp * DIGITS + digit];
        counters[warp * DIGITS + digit] = next;
        next += own;
    }
    return first;
}
#endif

MR_KERNEL
{
    const mr_index row = mr_group() / PARTS, part = mr_group() % PARTS, start = part * PART;
    const int length = in_extent1 - start < PART ? in_extent1 - start : PART;
#if MR_CPU
    mr_index next[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++)
        next[digit] = first_place(MR_PASS, row, part, digit);
    for (mr_index at = start; at < start + length; at++) {
        const key_type key = TO_KEY(load_in(row, at));
        move(MR_PASS, row, at, next[digit_of(key)]++, key);
    }
#else
    /* Each tile is put in order here first, so that keys of one digit leave side by side. */
    MR_SHARED key_type sorted[TILE];
    MR_SHARED u16 sources[WITH_ORDER ? TILE : 1];
    MR_SHARED u32 counters[WARPS * DIGITS], voters[MR_WARP ? 1 : WARPS * DIGITS];
    MR_SHARED u32 shared[TEAM_SHARED];
    MR_SHARED mr_index offsets[DIGITS];
    const int thread = mr_thread(), warp = thread / 32, first = warp * 32 * ITEMS + thread % 32;
    mr_index next = thread < DIGITS ? first_place(MR_PASS, row, part, thread) : 0;
    for (int done = 0; done < length; done += TILE) {
        const int left = in_extent1 % TILE == 0 ? TILE : length - done;
        key_type keys[ITEMS];
        MR_UNROLL
        for (int i = 0; i < ITEMS; i++) {
            const int at = first + 32 * i;
            keys[i] = at < left ? TO_KEY(load_in(row, start + done + at)) : KEY_LAST;
        }
        MR_UNROLL
        for (int i = 0; i < DIGITS / 32; i++) {
            counters[i * MR_THREADS + thread] = 0;
            if (!MR_WARP)
                voters[i * MR_THREADS + thread] = 0;
        }
        mr_barrier();
        MR_UNROLL
        for (int i = 0; i < ITEMS; i++)
            mr_atomic_add(&counters[warp * DIGITS + digit_of(keys[i])], 1u);
        mr_barrier();
        u32 count;
        const u32 lowest = share_out(counters, shared, &count);
        if (thread < DIGITS)
            offsets[thread] = next - (mr_index)lowest;
        next += count;
        mr_barrier();
#if MR_WARP
        MR_UNROLL
#endif
        for (int i = 0; i < ITEMS; i++) {
            const int place = take_place(digit_of(keys[i]), counters + warp * DIGITS,
                                         voters + (MR_WARP ? 0 : warp * DIGITS));
            sorted[place] = keys[i];
            if (WITH_ORDER)
                sources[place] = first + 32 * i;
        }
        mr_barrier();
        /* The keys that pad the last tile have gone to its end. */
        MR_UNROLL
        for (int i = 0; i < ITEMS; i++) {
            const int at = i * MR_THREADS + thread;
            if (at < left)
                move(MR_PASS, row, start + done + sources[WITH_ORDER ? at : 0],
                     offsets[digit_of(sorted[at])] + at, sorted[at]);
        }
    }
#endif
}
