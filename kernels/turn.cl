/* A map over [OUTER, HEIGHT, MIDDLE, WIDTH] whose inputs are contiguous along the height. A group
 * computes a square tile down its columns, and stores it along its rows. */
#define TILES_HIGH ((HEIGHT + SIDE - 1) / SIDE)
#define TILES_WIDE ((WIDTH + SIDE - 1) / SIDE)
#define LINES (MR_THREADS / SIDE)

MR_KERNEL
{
    MR_SHARED turn_type tile[SIDE][SIDE + 1];
    const mr_unsigned group = mr_group();
    const mr_index left = group % TILES_WIDE * SIDE, top = group / TILES_WIDE % TILES_HIGH * SIDE;
    const mr_unsigned plane = group / TILES_WIDE / TILES_HIGH;
    const mr_index outer = plane / MIDDLE, middle = plane % MIDDLE;
    const int along = mr_thread() % SIDE, line = mr_thread() / SIDE;

    /* Repeating the edge, in place of a test, lets all the loads be under way at once. */
    turn_type held[SIDE / LINES];
    MR_EACH(turn, SIDE / LINES)
    {
        held[turn] = turn_load(MR_PASS, outer, min(top + along, (mr_index)HEIGHT - 1), middle,
                               min(left + line + turn * LINES, (mr_index)WIDTH - 1));
    }
    MR_EACH(turn, SIDE / LINES) tile[along][line + turn * LINES] = held[turn];
    mr_barrier();
    MR_EACH(turn, SIDE / LINES)
    {
        const int row = line + turn * LINES;
        if (top + row < HEIGHT && left + along < WIDTH)
            turn_store(MR_PASS, outer, top + row, middle, left + along, tile[row][along]);
    }
}
