/* A filter's arithmetic on a block of samples. engine/graph/filter.h describes its TABLE. Follows
 * scan_items.cl. */

#ifndef LANES
/* A section feeds only those after it, so each matrix is triangular by blocks. The diagonal has the
 * large terms of a slow filter, so it comes last. */
MR_FUNCTION state plus_product(MR_BUFFERS, state sum, int matrix, state vector)
{
    FOR_ALL (row, ORDER) {
        FOR_ALL (back, ORDER) {
            const int k = ORDER - 1 - back;
            if (k >= row / SECTION * SECTION)
                sum.first[row] = sum.first[row] + vector.first[k] * TABLE(matrix + row * ORDER + k);
        }
    }
    return sum;
}

/* The state that the first `count` samples leave. */
MR_FUNCTION state intake(MR_BUFFERS, const item *items, int count)
{
    state sum = empty_state();
    FOR_ALL (i, ITEMS) {
        FOR_ALL (k, ORDER) {
            if (i < count)
                sum.first[k] =
                    sum.first[k] + items[i].first[0] * TABLE(INTAKES + (count - 1 - i) * ORDER + k);
        }
    }
    return sum;
}

/* Turns the samples into outputs. */
MR_FUNCTION void respond(MR_BUFFERS, item *items, state before)
{
    FOR_ALL (back, ITEMS) {
        const int at = ITEMS - 1 - back;
        in_type sum = items[at].first[0] * TABLE(RESPONSE);
        FOR_ALL (i, ITEMS) {
            if (i < at)
                sum = sum + items[i].first[0] * TABLE(RESPONSE + at - i);
        }
        FOR_ALL (k, ORDER)
            sum = sum + before.first[k] * TABLE(OUTLETS + at * ORDER + k);
        items[at].first[0] = sum;
    }
}
#else
/* The same for a CPU, with eight results in the vector type LANES. */
#define FOR_LANES(f) (LANES)(f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7))
#define TO_LANES(f, sum)                                                                           \
    do {                                                                                           \
        f(0, sum.s0), f(1, sum.s1), f(2, sum.s2), f(3, sum.s3);                                    \
        f(4, sum.s4), f(5, sum.s5), f(6, sum.s6), f(7, sum.s7);                                    \
    } while (0)
#define ROW(lane) (8 * group + lane < ORDER ? 8 * group + lane : 0)
#define SET_SUM(lane, value) (8 * group + lane < ORDER ? sum.first[ROW(lane)] = value : 0)

MR_FUNCTION state plus_product(MR_BUFFERS, state sum, int matrix, state vector)
{
#define BESIDE(lane) (ROW(lane) == k ? 0 : TABLE(matrix + ROW(lane) * ORDER + k))
#define DIAGONAL(lane) TABLE(matrix + ROW(lane) * (ORDER + 1))
#define OF_SUM(lane) sum.first[ROW(lane)]
#define OF_VECTOR(lane) vector.first[ROW(lane)]
    FOR_ALL (group, (ORDER + 7) / 8) {
        LANES rows = 0;
        FOR_ALL (k, ORDER)
            rows += vector.first[k] * FOR_LANES(BESIDE);
        rows += FOR_LANES(OF_SUM);
        rows += FOR_LANES(OF_VECTOR) * FOR_LANES(DIAGONAL);
        TO_LANES(SET_SUM, rows);
    }
    return sum;
}

MR_FUNCTION state intake(MR_BUFFERS, const item *items, int count)
{
#define INTAKE(lane) TABLE(INTAKES + (count - 1 - i) * ORDER + ROW(lane))
    state sum;
    FOR_ALL (group, (ORDER + 7) / 8) {
        LANES halves[2] = {0, 0};
        FOR_ALL (i, ITEMS) {
            if (i < count)
                halves[i % 2] += items[i].first[0] * FOR_LANES(INTAKE);
        }
        const LANES rows = halves[0] + halves[1];
        TO_LANES(SET_SUM, rows);
    }
    return sum;
}

/* A sample must not reach earlier outputs even as zero times itself, since it may be NaN. */
MR_FUNCTION void respond(MR_BUFFERS, item *items, state before)
{
#define SAMPLE(lane) (8 * group + lane < i ? 0 : items[i].first[0])
#define RESPONDING(lane) TABLE(RESPONSE + (8 * group + lane < i ? 0 : 8 * group + lane - i))
#define OUTLET(lane) TABLE(OUTLETS + (8 * group + lane) * ORDER + k)
#define SET_ITEM(lane, value) (items[8 * group + lane].first[0] = value)
    FOR_ALL (back, ITEMS / 8) {
        const int group = ITEMS / 8 - 1 - back;
        LANES own = 0, earlier = 0;
        FOR_ALL (i, ITEMS) {
            if (i < 8 * group + 8)
                own += FOR_LANES(SAMPLE) * FOR_LANES(RESPONDING);
        }
        FOR_ALL (k, ORDER)
            earlier += before.first[k] * FOR_LANES(OUTLET);
        own += earlier;
        TO_LANES(SET_ITEM, own);
    }
}
#endif
