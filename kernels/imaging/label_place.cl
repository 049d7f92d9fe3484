/* The first place in a block's sorted list that is not below a label. The last is above all. */
MR_KERNEL
{
    const mr_index item = mr_global(), block = item / labels_extent1;
    if (block >= labels_extent0)
        return;
    const i32 label = load_labels(block, item % labels_extent1);
    i32 low = 0;
    for (i32 high = label ? list_extent1 - 1 : 0; low < high;) {
        const i32 middle = low + (high - low) / 2;
        if (load_list(block, middle) < label)
            low = middle + 1;
        else
            high = middle;
    }
    store_places(block, item % labels_extent1, low);
}
