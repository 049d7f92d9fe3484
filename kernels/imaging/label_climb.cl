/* Gives each node of the forest its root. Follows label_forest.cl. */
MR_KERNEL
{
    const mr_index item = mr_global();
    if (item < roots_extent0)
        store_roots(item, find_root(parents, (u32)item, WORDS));
}
