/* Gives each element the marker at the end of its way, and shortens the ways that it passes. Other
 * threads do the same meanwhile, but whatever they write leads to the same end. Follows
 * neighbours.cl. */
MR_KERNEL
{
    const mr_index at = mr_global(), frame = at / FRAME_SIZE * FRAME_SIZE;
    if (at >= out_extent0)
        return;
    i32 here = (i32)(at - frame), next = ways[at];
    while (next != here) {
        const i32 after = ways[frame + next];
        if (after != next)
            ways[frame + here] = after;
        here = after;
        next = ways[frame + after];
    }
    ways[at] = here;
    store_out(at, load_markers(frame + here));
}
