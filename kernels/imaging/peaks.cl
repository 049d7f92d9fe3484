/* Drops the undecided elements that one of their label beats within REACH. Or with SPACES, decides
 * which of the rest stay: those that have no earlier one staying within REACH. */

enum { DROPPED, UNDECIDED, STAYS };

typedef struct {
    mr_index first, last;
} span;

/* The offsets within reach that stay on an axis. */
MR_FUNCTION span span_around(mr_index at, mr_index extent)
{
    const span offsets = {-min(at, (mr_index)REACH), min(extent - 1 - at, (mr_index)REACH)};
    return offsets;
}

/* Visits those within reach of `at` in scan order, or backwards with a `sign` of -1, while
 * `goes_on`. */
#define EACH_NEAR(sign, goes_on)                                                                   \
    for (mr_index z = sign > 0 ? planes.first : planes.last;                                       \
         (goes_on) && z >= planes.first && z <= planes.last; z += sign)                            \
        for (mr_index y = sign > 0 ? rows.first : rows.last;                                       \
             (goes_on) && y >= rows.first && y <= rows.last; y += sign)                            \
            for (mr_index x = columns.first, other = at + (z * ROWS + y) * COLUMNS + x;            \
                 x <= columns.last; x++, other++)

MR_KERNEL
{
    const mr_index at = mr_global();
    if (at >= states_extent0 || states[at] != UNDECIDED)
        return;
    const span planes = span_around(at / COLUMNS / ROWS % PLANES, PLANES);
    const span rows = span_around(at / COLUMNS % ROWS, ROWS);
    const span columns = span_around(at % COLUMNS, COLUMNS);
    const labels_type label = load_labels(at);
#if SPACES
    /* A state changes once, so one that is out of date only puts a decision off. */
    u8 rival = DROPPED;
    EACH_NEAR(-1, rival == DROPPED)
    {
        if (other < at && load_labels(other) == label)
            rival = (u8)max((int)rival, (int)states[other]);
    }
    if (rival != UNDECIDED)
        states[at] = rival == STAYS ? DROPPED : STAYS;
    EACH_NEAR(1, rival == DROPPED)
    {
        if (other > at && load_labels(other) == label)
            states[other] = DROPPED;
    }
#else
    const in_type own = load_in(at);
    bool is_beaten = false;
    EACH_NEAR(1, !is_beaten)
    {
        is_beaten |= (load_in(other) > own) & (load_labels(other) == label);
    }
    if (is_beaten)
        states[at] = DROPPED;
#endif
}
