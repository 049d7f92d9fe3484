/* A map over [OUTER, HEIGHT, MIDDLE, WIDTH] whose inputs are contiguous along the height. A group
 * computes a tile of HIGH by WIDE down its columns, and stores it along its rows.
 *
 * A store that covers only part of a memory sector is slow. So where rows start off the sectors'
 * grid, each row of a tile moves left to meet it, by up to SKEW elements. */
#define COLUMNS_AT_ONCE (MR_THREADS / HIGH)
#define ROWS_AT_ONCE (MR_THREADS / WIDE)
#define LOADS ((SKEW + WIDE + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE)
#define BANK_PADDING (sizeof(turn_type) < 4 ? 4 / sizeof(turn_type) : 1)

MR_KERNEL
{
    MR_SHARED turn_type tile[LOADS * COLUMNS_AT_ONCE][HIGH + BANK_PADDING];
    const mr_unsigned group = mr_group();
    const mr_index top = TILES_DOWN_rest(group) * HIGH;
    const mr_unsigned column_of_tiles = TILES_DOWN_over(group);
    const mr_index left = (mr_index)(TILES_ACROSS_rest(column_of_tiles) * WIDE) - SKEW;
    const mr_unsigned plane = TILES_ACROSS_over(column_of_tiles);
    const mr_index outer = MIDDLE_over(plane), middle = MIDDLE_rest(plane);

    /* Repeating the edge, in place of a test, lets all the loads be under way at once. */
    const int down = mr_thread() % HIGH, across = mr_thread() / HIGH;
    turn_type held[LOADS];
    MR_EACH(turn, LOADS)
    {
        const mr_index column = max(left + across + turn * COLUMNS_AT_ONCE, (mr_index)0);
        held[turn] = turn_load(MR_PASS, outer, min(top + down, (mr_index)HEIGHT - 1), middle,
                               min(column, (mr_index)WIDTH - 1));
    }
    MR_EACH(turn, LOADS) tile[across + turn * COLUMNS_AT_ONCE][down] = held[turn];
    mr_barrier();

    MR_EACH(turn, HIGH / ROWS_AT_ONCE)
    {
        const int row = mr_thread() / WIDE + turn * ROWS_AT_ONCE;
        const u32 start = (((u32)outer * HEIGHT + (u32)(top + row)) * MIDDLE + (u32)middle) * WIDTH;
        const int column = mr_thread() % WIDE + (SKEW ? SKEW - (start & (SKEW - 1)) : 0);
        if (top + row < HEIGHT && left + column >= 0 && left + column < WIDTH)
            turn_store(MR_PASS, outer, top + row, middle, left + column, tile[column][row]);
    }
}
