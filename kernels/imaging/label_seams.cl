/* Joins the objects in a block's last plane to those that they touch in the next block's first.
 * Each is a place in its block's list, or -1 for the background. Follows label_forest.cl. */
MR_KERNEL
{
    const mr_index item = mr_global(), block = item / faces_extent2, at = item % faces_extent2;
    if (block >= faces_extent0 || (block + 1) % FRAME_BLOCKS == 0)
        return;
    const i32 own = load_faces(block, 1, at);
    const mr_index extents[] = {LEADING_EXTENTS};
    /* The digits of `way` in base 3 are its offsets plus 1. */
    for (int way = 0; own >= 0 && way < WAYS; way++) {
        mr_index stride = 1, other = at;
        int steps = 1, digits = way;
        bool exists = true;
        for (int axis = PLANE_AXES; axis > 0; stride *= extents[axis--], digits /= 3) {
            const int offset = digits % 3 - 1;
            exists &=
                offset == 0 || at / stride % extents[axis] != (offset < 0 ? 0 : extents[axis] - 1);
            steps += offset != 0;
            other += offset * stride;
        }
        const i32 next = exists && steps <= CONNECTIVITY ? load_faces(block + 1, 0, other) : -1;
        if (next >= 0)
            join(parents, (u32)block * SLOTS + own, (u32)(block + 1) * SLOTS + next, WORDS);
    }
}
