/* Radix selection finds the keys of several ranks at once, some bits a pass. Each rank has a slot,
 * whose `prefixes` entry holds the bits found so far. The ranks rise, so the prefixes never fall,
 * and slots with equal prefixes use the counts of the first of them. */

MR_FUNCTION int first_slot(MR_BUFFERS, prefixes_type prefix)
{
    int slot = 0;
    MR_UNROLL
    for (int left = prefixes_extent0; left > 1; left -= left / 2)
        slot += load_prefixes(slot + left / 2 - 1) < prefix ? left / 2 : 0;
    return slot;
}

/* The bin that counts `key` by its BITS bits at SHIFT, or -1 if it is in no slot. */
MR_FUNCTION int slot_bin(MR_BUFFERS, prefixes_type key)
{
    const prefixes_type prefix = key >> SHIFT >> BITS;
    const int slot = first_slot(MR_PASS, prefix), digit = (int)(key >> SHIFT) & ((1 << BITS) - 1);
    return load_prefixes(slot) == prefix ? slot << BITS | digit : -1;
}
