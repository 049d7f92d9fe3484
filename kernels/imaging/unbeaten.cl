/* Whether an element is a number that no neighbour BEATS. Follows neighbours.cl. */
MR_KERNEL
{
    const mr_index at = mr_global();
    if (at >= in_extent0)
        return;
    const in_type own = load_in(at);
    bool is_beaten = own != own;
    MR_UNROLL
    for (int n = 0; n < 27; n++)
        if (is_neighbour(n))
            is_beaten |= load_in(neighbour_of(at, n)) BEATS own;
    store_out(at, !is_beaten);
}
