/* Maps over [OUTER, HEIGHT, MIDDLE, WIDTH], in blocks of ROWS along the second axis by LANES along
 * the last. A group takes a tile of blocks. The last row has only LAST_WIDTH elements. */
MR_FUNCTION void map_at(MR_BUFFERS, int in_tile)
{
    /* Neighbouring groups go down, so that what is broadcast that way is still in the cache. */
    const mr_unsigned group = mr_group();
    const mr_unsigned down = TILES_DOWN_rest(group) * TILE_DOWN + in_tile / TILE_ACROSS;
    const mr_unsigned across = TILES_DOWN_over(group) * TILE_ACROSS + in_tile % TILE_ACROSS;
    mr_index top = HAS_HEIGHT ? down * ROWS : 0;
    if ((HAS_HEIGHT && top >= HEIGHT) || across >= BLOCKS_ACROSS)
        return;
    const mr_unsigned line = HAS_OUTER || HAS_MIDDLE ? BLOCKS_WIDE_over(across) : 0;
    const mr_index outer = HAS_OUTER ? MIDDLE_over(line) : 0;
    const mr_index middle = line - outer * MIDDLE;
    mr_index left = (across - line * BLOCKS_WIDE) * LANES;
    mr_index height = HAS_HEIGHT ? HEIGHT : 1;
#if HAS_TAIL
    if (left + LANES > LAST_WIDTH) {
        const bool is_last = top + ROWS >= height--;
        _Pragma("unroll 1") for (mr_index at = left; is_last && at < LAST_WIDTH; at++)
            map_tail(MR_PASS, outer, height, middle, at);
        if (top >= height)
            return;
    }
#endif
    /* A block that would stick out is moved back, and repeats a little of its neighbour's work. A
     * GPU has a tail in place of moving left, which would lose the alignment. */
    if (ROWS > 1 && top > height - ROWS)
        top = height - ROWS;
    if (STICKS_OUT && !HAS_TAIL && left > WIDTH - LANES)
        left = WIDTH - LANES;
    map_block(MR_PASS, outer, top, middle, left);
}

MR_KERNEL
{
#if MR_CPU
    for (int in_tile = 0; in_tile < TILE_ACROSS * TILE_DOWN; in_tile++)
        map_at(MR_PASS, in_tile);
#else
    map_at(MR_PASS, mr_thread());
#endif
}
