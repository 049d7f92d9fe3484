/* Lists the places of the marks. `ends` counts the marks up to each place. */
MR_KERNEL
{
    const mr_index at = mr_global();
    if (at < marks_extent0 && load_marks(at) && load_ends(at) <= list_extent0)
        list[load_ends(at) - 1] = at;
}
