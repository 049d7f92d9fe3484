/* Settles one tile of DEEP by HIGH by WIDE values in place: each BECOMES something while it TAKES
 * from a neighbour. Follows neighbours.cl.
 *
 * A tile's news has a bit for each side at which it changed, and the next launch has `heard` it.
 * So it does not matter whether a tile sees what its neighbours write during this one. */

enum { UNSETTLED = 64, MOST_SWEEPS = MR_THREADS == 1 ? 24 : 256 };

#define CELLS (DEEP * HIGH * WIDE)
#define PLANE_HALO (PLANES > 1)
#define ROW_HALO (ROWS > 1)
#define HELD_HIGH (HIGH + 2 * ROW_HALO)
#define HELD_WIDE (WIDE + 2)
#define HELD ((DEEP + 2 * PLANE_HALO) * HELD_HIGH * HELD_WIDE)
#define HELD_AT(z, y, x) ((((z) + PLANE_HALO) * HELD_HIGH + (y) + ROW_HALO) * HELD_WIDE + (x) + 1)

/* A tile, by its place among the tiles, and how much of it lies in the frame. */
typedef struct {
    mr_index frame, z, y, x;
    int deep, high, wide;
} tile;

MR_FUNCTION tile own_tile(void)
{
    const mr_index row = mr_group() / news_extent3, plane = row / news_extent2;
    tile self = {plane / news_extent1, plane % news_extent1, row % news_extent2,
                 mr_group() % news_extent3};
    self.deep = (int)min((mr_index)DEEP, (mr_index)(PLANES - self.z * DEEP));
    self.high = (int)min((mr_index)HIGH, (mr_index)(ROWS - self.y * HIGH));
    self.wide = (int)min((mr_index)WIDE, (mr_index)(COLUMNS - self.x * WIDE));
    return self;
}

MR_FUNCTION int sides_of(int z, int y, int x)
{
    return (z < 0) | (z > 0) << 1 | (y < 0) << 2 | (y > 0) << 3 | (x < 0) << 4 | (x > 0) << 5;
}

MR_FUNCTION bool has_heard(MR_BUFFERS, tile self)
{
    bool is_due = load_heard(self.frame, self.z, self.y, self.x) & UNSETTLED;
    MR_UNROLL
    for (int n = 0; n < 27; n++) {
        const int z = PLANE_STEP(n), y = ROW_STEP(n), x = COLUMN_STEP(n),
                  facing = sides_of(-z, -y, -x);
        if (is_neighbour(n) && stays_within(self.z, z, news_extent1) &&
            stays_within(self.y, y, news_extent2) && stays_within(self.x, x, news_extent3))
            is_due |=
                (load_heard(self.frame, self.z + z, self.y + y, self.x + x) & facing) == facing;
    }
    return is_due;
}

MR_FUNCTION mr_index flat_index(tile self, int z, int y, int x)
{
    return ((self.frame * PLANES + self.z * DEEP + z) * ROWS + self.y * HIGH + y) * COLUMNS +
           self.x * WIDE + x;
}

MR_FUNCTION void fetch(MR_BUFFERS, tile self, MR_LOCAL values_type *held,
                       MR_LOCAL ground_type *grounds, int z, int y, int x)
{
    const mr_index plane = self.z * DEEP + z, row = self.y * HIGH + y, column = self.x * WIDE + x;
    const bool exists =
        plane >= 0 && plane < PLANES && row >= 0 && row < ROWS && column >= 0 && column < COLUMNS;
    held[HELD_AT(z, y, x)] = exists ? values[flat_index(self, z, y, x)] : BEYOND;
    grounds[HELD_AT(z, y, x)] = exists ? load_ground(self.frame, plane, row, column) : 0;
}

/* Takes from the neighbours from `first` to `last`, which may count down, or only asks whether it
 * would. Gives whether it changes. */
MR_FUNCTION bool relax(MR_LOCAL values_type *held, MR_LOCAL const ground_type *grounds, int at,
                       int first, int last, bool only_asks)
{
    values_type own = held[at];
    const ground_type own_ground = grounds[at];
    bool has_changed = false;
    MR_UNROLL
    for (int i = 0; i < 27; i++) {
        const int n = first < last ? first + i : first - i;
        if (i > max(first - last, last - first) || !is_neighbour(n))
            continue;
        const int there =
            at + (PLANE_STEP(n) * HELD_HIGH + ROW_STEP(n)) * HELD_WIDE + COLUMN_STEP(n);
        const values_type other = held[there];
        const ground_type other_ground = grounds[there];
        const bool takes = TAKES;
        own = takes & !only_asks ? (values_type)(BECOMES) : own;
        has_changed |= takes;
    }
    if (!only_asks && (MR_THREADS == 1 || has_changed))
        held[at] = own;
    return has_changed;
}

/* Writes a cell back. Gives its news. */
MR_FUNCTION int give_back(MR_BUFFERS, tile self, MR_LOCAL const values_type *held, int z, int y,
                          int x)
{
    const values_type now = held[HELD_AT(z, y, x)], was = values[flat_index(self, z, y, x)];
    values[flat_index(self, z, y, x)] = now;
    const int sides = sides_of((z == DEEP - 1) - (z == 0), (y == HIGH - 1) - (y == 0),
                               (x == WIDE - 1) - (x == 0));
    return now < was || now > was ? sides : 0;
}

#if MR_THREADS == 1
MR_FUNCTION void fetch_line(MR_BUFFERS, tile self, MR_LOCAL values_type *held,
                            MR_LOCAL ground_type *grounds, int z, int y)
{
    const mr_index plane = self.z * DEEP + z, row = self.y * HIGH + y;
    const bool is_whole =
        plane >= 0 && plane < PLANES && row >= 0 && row < ROWS && self.wide == WIDE;
    for (int x = 0; is_whole && x < WIDE; x++)
        held[HELD_AT(z, y, x)] = values[flat_index(self, z, y, x)];
    for (int x = 0; is_whole && x < WIDE; x++)
        grounds[HELD_AT(z, y, x)] = load_ground(self.frame, plane, row, self.x * WIDE + x);
    for (int x = -1; x <= WIDE; x += is_whole ? WIDE + 1 : 1)
        fetch(MR_PASS, self, held, grounds, z, y, x);
}

/* Has each cell take from those just passed, forwards or backwards. Gives a bit for each line that
 * has changed. Asking first is quick, since it vectorises. */
MR_FUNCTION u64 sweep_tile(tile self, MR_LOCAL values_type *held, MR_LOCAL ground_type *grounds,
                           bool forwards)
{
    const int first = forwards ? 0 : 26, last = forwards ? 12 : 14;
    u64 changed = 0;
    for (int i = 0; i < DEEP * HIGH; i++) {
        const int line = forwards ? i : DEEP * HIGH - 1 - i, z = line / HIGH, y = line % HIGH;
        if (z >= self.deep || y >= self.high)
            continue;
        int takers = 0;
        for (int x = 0; x < WIDE; x++)
            takers += relax(held, grounds, HELD_AT(z, y, x), first, last, true) & (x < self.wide);
        for (int x = 0; takers && x < self.wide; x++)
            relax(held, grounds, HELD_AT(z, y, forwards ? x : self.wide - 1 - x), first, last,
                  false);
        changed |= (u64)(takers > 0) << line;
    }
    return changed;
}

MR_FUNCTION int settle(MR_BUFFERS, tile self, MR_LOCAL values_type *held,
                       MR_LOCAL ground_type *grounds)
{
    for (int z = -PLANE_HALO; z < self.deep + PLANE_HALO; z++)
        for (int y = -ROW_HALO; y < self.high + ROW_HALO; y++)
            fetch_line(MR_PASS, self, held, grounds, z, y);
    u64 changed = sweep_tile(self, held, grounds, true), latest = 1;
    for (int sweep = 1; latest && sweep < MOST_SWEEPS; sweep++) {
        latest = sweep % 2 ? sweep_tile(self, held, grounds, false)
                           : sweep_tile(self, held, grounds, true);
        changed |= latest;
    }
    int news = latest ? UNSETTLED : 0;
    for (int line = 0; line < DEEP * HIGH; line++)
        for (int x = 0; changed >> line & 1 && x < self.wide; x++)
            news |= give_back(MR_PASS, self, held, line / HIGH, line % HIGH, x);
    return news;
}

MR_KERNEL
{
    MR_SHARED values_type held[HELD];
    MR_SHARED ground_type grounds[HELD];
    const tile self = own_tile();
    const int news = has_heard(MR_PASS, self) ? settle(MR_PASS, self, held, grounds) : 0;
    store_news(self.frame, self.z, self.y, self.x, news);
}
#else
/* A thread has a few cells above each other, or in a line beside each other. */
#define RUN (CELLS / MR_THREADS)
#define CELL_X(i) (HIGH > 1 ? mr_thread() % WIDE : mr_thread() * RUN + (i))
#define CELL_LINE(i) (HIGH > 1 ? mr_thread() / WIDE * RUN + (i) : 0)
#define EACH_CELL(order)                                                                           \
    MR_UNROLL                                                                                      \
    for (int i = 0; i < RUN; i++)                                                                  \
        for (int z = CELL_LINE(order) / HIGH, y = CELL_LINE(order) % HIGH, x = CELL_X(order),      \
                 once = z < self.deep && y < self.high && x < self.wide;                           \
             once; once = 0)

/* Threads read their neighbours' cells at any time, and sweep until none has changed. */
MR_KERNEL
{
    MR_SHARED values_type held[HELD];
    MR_SHARED ground_type grounds[HELD];
    MR_SHARED i32 last_change, news;
    const tile self = own_tile();
    const bool is_due = has_heard(MR_PASS, self);
    if (mr_thread() == 0) {
        last_change = -1;
        news = 0;
    }
    for (int at = mr_thread(); is_due && at < HELD; at += MR_THREADS)
        fetch(MR_PASS, self, held, grounds, at / HELD_WIDE / HELD_HIGH - PLANE_HALO,
              at / HELD_WIDE % HELD_HIGH - ROW_HALO, at % HELD_WIDE - 1);
    mr_barrier();
    bool goes_on = is_due;
    for (int sweep = 0; goes_on; sweep++) {
        bool has_changed = false;
        EACH_CELL(i) has_changed |= relax(held, grounds, HELD_AT(z, y, x), 0, 26, false);
        EACH_CELL(RUN - 1 - i) has_changed |= relax(held, grounds, HELD_AT(z, y, x), 0, 26, false);
        if (has_changed)
            last_change = sweep;
        mr_barrier();
        goes_on = last_change >= sweep && sweep < MOST_SWEEPS - 1;
    }
    int own = last_change == MOST_SWEEPS - 1 ? UNSETTLED : 0;
    if (last_change >= 0) {
        EACH_CELL(i) own |= give_back(MR_PASS, self, held, z, y, x);
    }
    if (own)
        mr_atomic_or(&news, own);
    mr_barrier();
    if (mr_thread() == 0)
        store_news(self.frame, self.z, self.y, self.x, news);
}
#endif
