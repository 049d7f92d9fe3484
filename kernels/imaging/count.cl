/* Counts how many elements of each row fall in each of BINS bins. BIN is the bin of `x`, or is
 * negative for none. A group takes one part of a row, and SHARERS neighbouring parts share a table.
 * `counts` is [rows, BINS, TABLES]. */

#define TABLES counts_extent2
#define WIDTH 8

MR_FUNCTION int bin_of(MR_BUFFERS, in_type x)
{
    return BIN;
}

#if !OWN_TABLE
#define COUNT(bin)                                                                                 \
    mr_atomic_add(&counts[(row * BINS + (bin)) * TABLES + (mr_index)SHARERS_over(part)], 1u)
#elif MR_CPU
#define COUNT(bin) own[bin]++
#else
#define COUNT(bin) mr_atomic_add(&own[bin], 1u)
#endif

MR_KERNEL
{
    const mr_index row = PARTS_over(mr_group()), part = PARTS_rest(mr_group()), start = part * PART;
    const int length = in_extent1 - start < PART ? in_extent1 - start : PART;
#if OWN_TABLE
    MR_SHARED u32 own[BINS];
    for (int bin = mr_thread(); bin < BINS; bin += MR_THREADS)
        own[bin] = 0;
    mr_barrier();
#endif
    const int whole = length / WIDTH * WIDTH;
    for (int at = mr_thread() * WIDTH; at < whole; at += MR_THREADS * WIDTH) {
        in_type items[WIDTH];
        load_in_wide(items, row, start + at);
        MR_UNROLL
        for (int i = 0; i < WIDTH; i++) {
            const int bin = bin_of(MR_PASS, items[i]);
            if (bin >= 0)
                COUNT(bin);
        }
    }
    for (int at = whole + mr_thread(); at < length; at += MR_THREADS) {
        const int bin = bin_of(MR_PASS, load_in(row, start + at));
        if (bin >= 0)
            COUNT(bin);
    }
#if OWN_TABLE
    mr_barrier();
    for (int bin = mr_thread(); bin < BINS; bin += MR_THREADS) {
#if !SHARES
        store_counts(row, bin, part, own[bin]);
#else
        if (own[bin])
            mr_atomic_add(&counts[(row * BINS + bin) * TABLES + (mr_index)SHARERS_over(part)],
                          own[bin]);
#endif
    }
#endif
}
