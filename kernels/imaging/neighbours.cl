/* The neighbours of an element of [FRAMES, PLANES, ROWS, COLUMNS], numbered from 0 to 26 in scan
 * order. 13 is the element itself. */

#define FRAME_SIZE ((mr_index)PLANES * ROWS * COLUMNS)
#define PLANE_STEP(n) ((n) / 9 - 1)
#define ROW_STEP(n) ((n) / 3 % 3 - 1)
#define COLUMN_STEP(n) ((n) % 3 - 1)

MR_FUNCTION bool is_neighbour(int n)
{
    const int planes = PLANE_STEP(n) != 0, rows = ROW_STEP(n) != 0, columns = COLUMN_STEP(n) != 0;
    return n != 13 && planes + rows + columns <= CONNECTIVITY && (PLANES > 1 || !planes) &&
           (ROWS > 1 || !rows);
}

MR_FUNCTION bool stays_within(mr_index at, int step, mr_index extent)
{
    return step == 0 || at != (step < 0 ? 0 : extent - 1);
}

/* The flat index of a neighbour, or that of the element itself if it has no such one. */
MR_FUNCTION mr_index neighbour_of(mr_index at, int n)
{
    const bool exists = stays_within(at / COLUMNS / ROWS % PLANES, PLANE_STEP(n), PLANES) &
                        stays_within(at / COLUMNS % ROWS, ROW_STEP(n), ROWS) &
                        stays_within(at % COLUMNS, COLUMN_STEP(n), COLUMNS);
    return exists ? at + ((mr_index)PLANE_STEP(n) * ROWS + ROW_STEP(n)) * COLUMNS + COLUMN_STEP(n)
                  : at;
}
