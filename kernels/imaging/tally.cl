/* For each label from 1 to LIMIT, the sums or else the maxima of COLUMNS integers, which LOADS puts
 * in `values`. Integers give the same result in any order. A thread takes RUN pixels, and goes to
 * the table only when the label changes. `table` is [LIMIT, COLUMNS, 2]: low and high words. */

MR_FUNCTION void hand_in(MR_GLOBAL u32 *row, i64 *held)
{
    MR_UNROLL
    for (int column = 0; column < COLUMNS; column++) {
        const u32 low = (u32)held[column];
        u32 high = (u32)((u64)held[column] >> 32);
        if (low && SUMS)
            high += mr_atomic_add(&row[2 * column], low) > ~low;
        else if (low)
            mr_atomic_max(&row[2 * column], low);
        if (high)
            mr_atomic_add(&row[2 * column + 1], high);
        held[column] = 0;
    }
}

MR_KERNEL
{
    if (mr_global() >= (labels_extent0 + RUN - 1) / RUN)
        return;
    const mr_index start = mr_global() * RUN;
    i64 held[COLUMNS] = {0}, values[COLUMNS];
    mr_index current = 0;
    for (int i = 0; i < RUN && i < labels_extent0 - start; i++) {
        const mr_index at = start + i;
        const labels_type label = load_labels(at);
        if (label < 1 || (u64)label > LIMIT)
            continue;
        if (current && current != (mr_index)label)
            hand_in(table + (current - 1) * COLUMNS * 2, held);
        current = (mr_index)label;
        LOADS
        MR_UNROLL
        for (int column = 0; column < COLUMNS; column++)
            held[column] = SUMS ? held[column] + values[column] : max(held[column], values[column]);
    }
    if (current)
        hand_in(table + (current - 1) * COLUMNS * 2, held);
}
