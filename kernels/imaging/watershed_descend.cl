/* Points each element at the neighbour that the flood reaches first, by its place in the frame.
 * Markers, and elements that are not reached, point at themselves. Follows neighbours.cl. */
MR_KERNEL
{
    const mr_index at = mr_global();
    if (at >= steps_extent0)
        return;
    mr_index first = at;
    u32 fewest = load_steps(at);
    if (fewest > 0 && fewest < UNREACHED) {
        levels_type lowest = load_levels(at);
        MR_UNROLL
        for (int n = 0; n < 27; n++) {
            if (!is_neighbour(n))
                continue;
            const mr_index other = neighbour_of(at, n);
            const levels_type level = load_levels(other);
            const u32 steps = load_steps(other);
            const bool is_sooner = level < lowest || (level == lowest && steps < fewest);
            first = is_sooner ? other : first;
            lowest = is_sooner ? level : lowest;
            fewest = is_sooner ? steps : fewest;
        }
    }
    ways[at] = (i32)(first - at / FRAME_SIZE * FRAME_SIZE);
}
