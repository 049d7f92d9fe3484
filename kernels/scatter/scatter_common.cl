/* What the kernels of a scatter share. `keys` is [sets, elements], and `in` is [sets, rows,
 * elements]. A key is below SIZE, or is negative for an element that is left out. */

#define FOR_ALL(i, count)                                                                          \
    MR_UNROLL                                                                                      \
    for (int i = 0; i < (count); i++)
#define BUNDLES ((in_extent1 + ROWS - 1) / ROWS)
/* A last bundle of ROWS rows may repeat one. */
#define ROW(bundle, row) min((mr_index)((bundle)*ROWS + (row)), (mr_index)(in_extent1 - 1))

/* A key that has failed its check still arrives. */
MR_FUNCTION bool counts(i32 key)
{
    return (u32)key < SIZE;
}
