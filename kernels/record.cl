/* Writes one row of a loop's record, and leaves the others as they are. */
MR_KERNEL
{
    const mr_index pass = load_pass(0);
    const mr_index first = (mr_index)mr_group() * (MR_THREADS * SPAN) + mr_thread();
    for (int turn = 0; turn < SPAN; turn++) {
        const mr_index at = first + turn * MR_THREADS;
        if (at < row_extent0)
            store_rows(pass, at, load_row(at));
    }
}
