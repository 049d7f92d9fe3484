/* Folds [outer, height, width] along its height, in parts of SPAN rows, into [outer, parts, width].
 * A group is ACROSS threads by DOWN, and a thread takes STRIPS neighbouring blocks of LANES. */
#define HEIGHT in0_extent1
#define WIDTH in0_extent2
#define PARTS out0_extent1
#define STRIP (STRIPS * LANES)
#define STRIPS_WIDE ((WIDTH + STRIP - 1) / STRIP)

MR_FUNCTION void take_in(MR_BUFFERS, fold_state *into, mr_index outer, mr_index row, mr_index left)
{
    in0_type first[LANES];
    load_in0_wide(first, outer, row, left);
#if SCALARS == 2
    in1_type second[LANES];
    load_in1_wide(second, outer, row, left);
#endif
    MR_EACH(lane, LANES)
    {
        fold_state next;
        next.s0 = first[lane];
#if SCALARS == 2
        next.s1 = second[lane];
#endif
        into[lane] = fold_merge(into[lane], next);
    }
}

MR_FUNCTION void give_out(MR_BUFFERS, const fold_state *from, mr_index outer, mr_index part,
                          mr_index left)
{
    out0_type first[LANES];
    MR_EACH(lane, LANES) first[lane] = from[lane].s0;
    store_out0_wide(outer, part, left, first);
#if SCALARS == 2
    out1_type second[LANES];
    MR_EACH(lane, LANES) second[lane] = from[lane].s1;
    store_out1_wide(outer, part, left, second);
#endif
}

MR_KERNEL
{
#if DOWN > 1
    MR_SHARED fold_state shared[LANES][MR_THREADS];
#endif
    const mr_unsigned tiles = MR_GROUPS / PARTS;
    const mr_index part = mr_group() / tiles;
    const mr_unsigned strip = mr_group() % tiles * ACROSS + mr_thread() % ACROSS;
    const mr_index outer = strip / STRIPS_WIDE, left = strip % STRIPS_WIDE * STRIP;
    const int down = mr_thread() / ACROSS;
    const mr_index top = part * SPAN;
    const int height = outer >= in0_extent0 ? 0 : top + SPAN < HEIGHT ? SPAN : HEIGHT - top;
    const int width = WIDTH % STRIP && left + STRIP > WIDTH ? WIDTH % STRIP : STRIP;

    fold_state totals[STRIP];
    for (int column = 0; column < STRIP; column++)
        totals[column] = fold_empty();
#if !MR_CPU
#pragma unroll 8
#endif
    for (int row = down; row < height; row += DOWN) {
        for (int column = 0; column < width; column += LANES)
            take_in(MR_PASS, totals + column, outer, top + row, left + column);
    }
#if DOWN > 1
    for (int apart = DOWN / 2; apart > 0; apart /= 2) {
        if (down >= apart && down < 2 * apart)
            MR_EACH(lane, LANES) shared[lane][mr_thread()] = totals[lane];
        mr_barrier();
        if (down < apart)
            MR_EACH(lane, LANES)
        totals[lane] = fold_merge(totals[lane], shared[lane][mr_thread() + apart * ACROSS]);
    }
#endif
    for (int column = 0; down == 0 && height > 0 && column < width; column += LANES)
        give_out(MR_PASS, totals + column, outer, part, left + column);
}
