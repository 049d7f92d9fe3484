/* One thread for each result. The engine fuses its neighbours into load_in() and store_out(). */
MR_KERNEL
{
    const mr_index at = mr_global();
    if (at >= out_extent0 * out_extent1)
        return;
    const mr_index row = at / out_extent1, column = at % out_extent1;
    store_out(row, column, load_in(row, column + LAG) - load_in(row, column));
}
