/* Lengthens each slot's prefix by the digit that holds its rank, and gives the rank among the keys
 * that have the longer prefix. The last pass also gives the numbers. Follows keys.cl and
 * select_slots.cl. */
MR_KERNEL
{
    const int slot = mr_global();
    if (slot >= ranks_extent0)
        return;
    const prefixes_type prefix = load_prefixes(prefixes_extent0 == 1 ? 0 : slot);
    const int first = first_slot(MR_PASS, prefix) << BITS;
    const i64 rank = load_ranks(slot);
    i64 sum = 0, below = 0;
    int digit = 0;
    for (int bin = 0; bin < 1 << BITS; bin++) {
        sum += load_counts(first + bin);
        digit += sum <= rank;
        below = sum <= rank ? sum : below;
    }
    store_longer(slot, prefix << BITS | digit);
    store_within(slot, rank - below);
#if SHIFT == 0
    store_numbers(slot, from_key(prefix << BITS | digit));
#endif
}
