/* Copies slices so that rays of any direction read neighbouring memory: as rows and as columns,
 * between borders of zeros, with the slices of a group side by side. The result is
 * [groups, 2, lines, places, slices]. A thread copies RUN places. */
#define RUNS ((out_extent3 + RUN - 1) / RUN)

MR_KERNEL
{
    const mr_index lines = mr_global() / RUNS, group = lines / out_extent2 / 2;
    if (group >= out_extent0)
        return;
    const int line = lines % out_extent2, columns = lines / out_extent2 % 2;
    const int first = mr_global() % RUNS * RUN;
    for (int place = first; place < min(first + (int)RUN, (int)out_extent3); place++) {
        const int y = columns ? place - 1 : line, x = columns ? line : place - 1;
        for (int s = 0; s < out_extent4; s++) {
            const mr_index slice = group * out_extent4 + s;
            const bool inside = slice < in_extent0 && (u32)y < in_extent1 && (u32)x < in_extent2;
            store_out(group, columns, line, place, s, inside ? load_in(slice, y, x) : 0);
        }
    }
}
