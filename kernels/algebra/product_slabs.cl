/* How product_tensor.cl brings its operands into shared memory.
 *
 * A slab is DEPTH of K for a group's rows or columns, and keeps the operand's fastest axis. It is
 * cut along that axis into panels of one LINE. Within a line, grains trade places by the line's
 * number, which spreads a fragment over all banks. For f16 this is the layout that wgmma reads. */
#define BLOCK(side) ((side) ? COLUMNS : ROWS)
#define SLOW(side) (ALONG_K(side) ? BLOCK(side) : DEPTH)
#define FAST(side) (ALONG_K(side) ? DEPTH : BLOCK(side))
#define LINE(side) LESSER(FAST(side) * ELEMENT_BYTES, 128)
#define GRAIN (ELEMENT_BYTES == 2 ? 16 : 32)
#define PACK (16 / ELEMENT_BYTES)
#define STAGE_BYTES ((ROWS + COLUMNS) * DEPTH * ELEMENT_BYTES)
#define STEPS (SPAN / DEPTH)

typedef struct {
    mr_index batch, top, left, start;
    u32 shared;
} corner;

MR_FUNCTION u32 slab_of(int side, u32 stage)
{
    return stage + side * ROWS * DEPTH * ELEMENT_BYTES;
}

MR_FUNCTION u32 place_in_slab(int side, u32 slow, u32 fast)
{
    const u32 line = LINE(side), byte = fast * ELEMENT_BYTES;
    const u32 trade = slow / (128 / line) % (line / GRAIN) * GRAIN;
    return (byte / line * SLOW(side) + slow) * line + (byte % line ^ trade);
}

/* An operand may be padded with zeros along its fastest axis, so its own extents count here. */
#define EXTENT(side, axis) ((side) ? b_extent##axis : a_extent##axis)

/* Keeps a piece of `width` inside its array. False if it is past the end of K, and must be zeros.
 */
MR_FUNCTION bool hold_within(int side, mr_index *slow, mr_index *fast, int width)
{
    const bool is_real = !RAGGED_K || *(ALONG_K(side) ? fast : slow) < K;
    const bool is_ragged = OUTER(side) % BLOCK(side) != 0;
    if (ALONG_K(side) ? is_ragged : RAGGED_K)
        *slow = LESSER(*slow, EXTENT(side, 1) - 1);
    if (ALONG_K(side) ? RAGGED_K : is_ragged)
        *fast = LESSER(*fast, EXTENT(side, 2) - width);
    return is_real;
}

/* 16 bytes that lie in memory as they are go there without passing through registers. */
MR_FUNCTION void copy_pack(MR_BUFFERS, int side, u32 to, mr_index batch, mr_index slow,
                           mr_index fast)
{
    const u32 bytes = hold_within(side, &slow, &fast, PACK) ? 16 : 0;
#if a_has_address
    if (side == LEFT)
        start_copy(to, address_a(batch, slow, fast), bytes);
#endif
#if b_has_address
    if (side == RIGHT)
        start_copy(to, address_b(batch, slow, fast), bytes);
#endif
}

MR_FUNCTION void compute_pack(MR_BUFFERS, int side, u32 *words, mr_index batch, mr_index slow,
                              mr_index fast)
{
    element pack[PACK];
    MR_EVERY(at, PACK, WIDTH(side)) {
        mr_index row = slow, column = fast + at;
        const bool is_real = hold_within(side, &row, &column, WIDTH(side));
        if (side == LEFT)
            load_a_wide(pack + at, batch, row, column);
        else
            load_b_wide(pack + at, batch, row, column);
        MR_EACH(i, WIDTH(side))
            pack[at + i] = is_real ? pack[at + i] : ZERO;
    }
    MR_EACH(i, 4)
#if ELEMENT_BYTES == 2
        words[i] = join_halves(pack[2 * i], pack[2 * i + 1]);
#else
        words[i] = (u32)(mr_bits_f64(pack[i / 2]) >> i % 2 * 32);
#endif
}

#define HAS_ADDRESS(side) ((side) ? b_has_address : a_has_address)
#define PACKS_ACROSS(side) (FAST(side) / PACK)
#define LINES_IN_TURN(side) (MR_THREADS / PACKS_ACROSS(side))
#define TURNS(side) CEILING(SLOW(side), LINES_IN_TURN(side))

MR_FUNCTION void request_slab(MR_BUFFERS, int side, corner own, u32 stage, mr_index step)
{
    const u32 thread = mr_thread(), slab = slab_of(side, stage);
    const int first = thread / PACKS_ACROSS(side), fast = thread % PACKS_ACROSS(side) * PACK;
    const mr_index outer = side ? own.left : own.top, depth = own.start + step * DEPTH;
    const mr_index row = ALONG_K(side) ? outer : depth, column = ALONG_K(side) ? depth : outer;
    if (SLOW(side) < LINES_IN_TURN(side) && first >= SLOW(side))
        return;
    u32 words[TURNS(LEFT) + TURNS(RIGHT)][4];
    MR_EACH(turn, TURNS(side)) {
        const int slow = first + turn * LINES_IN_TURN(side);
        if (HAS_ADDRESS(side))
            copy_pack(MR_PASS, side, slab + place_in_slab(side, slow, fast), own.batch, row + slow,
                      column + fast);
        else
            compute_pack(MR_PASS, side, words[turn], own.batch, row + slow, column + fast);
    }
    /* Only now, so that all of the loads are in flight at once. */
    MR_EACH(turn, HAS_ADDRESS(side) ? 0 : TURNS(side))
        write_words(slab + place_in_slab(side, first + turn * LINES_IN_TURN(side), fast),
                    words[turn]);
}

/* Closes one group of copies, even past the last step, so that the groups can be counted. */
MR_FUNCTION void request_slabs(MR_BUFFERS, corner own, u32 stage, mr_index step)
{
    if (step < STEPS) {
        if (a_has_address)
            request_slab(MR_PASS, LEFT, own, stage, step);
        request_slab(MR_PASS, RIGHT, own, stage, step);
        if (!a_has_address)
            request_slab(MR_PASS, LEFT, own, stage, step);
    }
    close_copies();
}

MR_FUNCTION u32 stage_after(corner own, u32 stage)
{
    return stage == own.shared + (STAGES - 1) * STAGE_BYTES ? own.shared : stage + STAGE_BYTES;
}

/* Requests the first `count` steps, and gives the stage for the next. */
MR_FUNCTION u32 fill_stages(MR_BUFFERS, corner own, int count)
{
    MR_EACH(step, count)
        request_slabs(MR_PASS, own, own.shared + step * STAGE_BYTES, step);
    return own.shared + count * STAGE_BYTES;
}
