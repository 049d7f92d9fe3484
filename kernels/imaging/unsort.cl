/* Undoes a sort along the middle axis of [outer, length, inner]. */
MR_KERNEL
{
    const mr_index at = mr_global(), inner = at % in_extent2;
    const mr_index place = at / in_extent2 % in_extent1, outer = at / in_extent2 / in_extent1;
    if (outer < in_extent0)
        store_out(outer, load_order(outer, place, inner), inner, load_in(outer, place, inner));
}
