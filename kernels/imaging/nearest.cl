/* For a sample at i along axis 1, finds the k with the least in[k] + (SPACING * (i - k))^2.
 *
 * That k never falls as i rises. So it lies between those of the two samples around it from a
 * coarser round, and each round's work is in proportion to the array, whatever the distances are.
 * With IS_MASK, every element is zero or infinite.
 */
#define LAST (in_extent1 - 1)

/* How many loads are in flight together. A long search waits for memory, so it has more. */
enum { BATCH = 4, LONG_BATCH = 16, SHORT_SEARCH = 16 };

typedef struct {
    in_type cost;
    i32 place;
} finding;

MR_FUNCTION in_type square_of(i32 gap)
{
    const in_type length = (in_type)gap * SPACING;
    return length * length;
}

MR_FUNCTION finding better(MR_BUFFERS, mr_index outer, mr_index inner, i32 at, i32 place,
                           finding best)
{
    const in_type cost = load_in(outer, place, inner) + square_of(place - at);
    best.place = cost < best.cost ? place : best.place;
    best.cost = cost < best.cost ? cost : best.cost;
    return best;
}

/* Searches from beside `start` to `end`, until nothing further out can win. */
MR_FUNCTION finding search(MR_BUFFERS, mr_index outer, mr_index inner, i32 at, i32 start, i32 end,
                           int sign, finding best)
{
    for (i32 k = start + sign; sign * (end - k) >= 0 && square_of(k - at) < best.cost;) {
        if (sign * (k - start) > SHORT_SEARCH && sign * (end - k) >= LONG_BATCH) {
            MR_UNROLL
            for (int i = 0; i < LONG_BATCH; i++, k += sign)
                best = better(MR_PASS, outer, inner, at, k, best);
        } else {
            MR_UNROLL
            for (int i = 0; i < BATCH; i++, k += sign)
                best =
                    better(MR_PASS, outer, inner, at, sign > 0 ? min(k, end) : max(k, end), best);
        }
    }
    return best;
}

MR_KERNEL
{
    const mr_index inner = mr_global() % in_extent2, rest = mr_global() / in_extent2;
    const mr_index sample = nearest_extent1_rest(rest), outer = nearest_extent1_over(rest);
    if (outer >= in_extent0)
        return;
    const i32 at = (i32)min(sample * STRIDE, (mr_index)LAST);
    finding best = {load_in(outer, at, inner), at};
    if (best.cost > 0) {
        i32 low = 0, high = LAST;
#if REFINEMENT
        const i32 before = load_coarser(outer, sample / REFINEMENT, inner);
        const i32 after = load_coarser(outer, (sample + REFINEMENT - 1) / REFINEMENT, inner);
        low = min(before, after);
        high = max(before, after);
#if IS_MASK
        /* No zero lies between a coarser sample and its nearest. */
        best = better(MR_PASS, outer, inner, at, low, best);
        best = better(MR_PASS, outer, inner, at, high, best);
        const mr_index first = sample / REFINEMENT * REFINEMENT * STRIDE;
        low = max(low, (i32)first);
        high = (i32)min((mr_index)high, first + REFINEMENT * STRIDE);
#endif
#endif
        const i32 start = min(max(at, low), high);
        if (start != at)
            best = better(MR_PASS, outer, inner, at, start, best);
        best = search(MR_PASS, outer, inner, at, start, low, -1, best);
        best = search(MR_PASS, outer, inner, at, start, high, 1, best);
    }
    store_nearest(outer, sample, inner, best.place);
#if STRIDE == 1
    store_out(outer, sample, inner, best.cost);
#endif
}
