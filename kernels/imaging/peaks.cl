/* Finds the elements that nothing of their label beats within REACH. Or with SPACES, decides which
 * of those stay: the ones that have no earlier one staying within REACH. Follows neighbours.cl. */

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
    if (at >= labels_extent0)
        return;
    const span planes = span_around(at / COLUMNS / ROWS % PLANES, PLANES);
    const span rows = span_around(at / COLUMNS % ROWS, ROWS);
    const span columns = span_around(at % COLUMNS, COLUMNS);
    const labels_type label = load_labels(at);
#if SPACES
    /* A state changes once, so one that is out of date only puts a decision off. */
    if (states[at] != UNDECIDED)
        return;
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
    bool is_peak = load_allowed(at);
    const in_type own = load_in(at);
    /* Most elements lose to a neighbour. */
    MR_UNROLL
    for (int n = 0; n < 27; n++)
        if (REACH > 0 && is_neighbour(n))
            is_peak &=
                !(load_in(neighbour_of(at, n)) > own) | (load_labels(neighbour_of(at, n)) != label);
    EACH_NEAR(1, REACH > 1 && is_peak)
    {
        is_peak &= !(load_in(other) > own) | (load_labels(other) != label);
    }
    store_out(at, is_peak ? UNDECIDED : DROPPED);
#endif
}
