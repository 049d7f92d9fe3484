/* Large f16 and f64 matrix products on NVIDIA's tensor cores.
 *
 * A group owns ROWS by COLUMNS results. Slabs pass through a ring of STAGES in shared memory, and
 * are requested several steps before they are multiplied. The sums are in fragments of 16 by 8, of
 * which lane 4 y + x holds columns 2 x and 2 x + 1 of rows y and y + 8. A warp has neighbouring
 * fragments across, and takes turns with the other warps down. */
#define WARPS_ACROSS (MR_THREADS / 32 / WARPS_DOWN)
#define DOWN (ROWS / 16 / WARPS_DOWN)
#define ACROSS (COLUMNS / 8 / WARPS_ACROSS)
#define LANE ((u32)mr_thread() % 32)
#define WARP ((u32)mr_thread() / 32)
#define FRAGMENT_TOP(i) (((i)*WARPS_DOWN + WARP % WARPS_DOWN) * 16)
#define FRAGMENT_LEFT(j) ((WARP / WARPS_DOWN % WARPS_ACROSS * ACROSS + (j)) * 8)
#define SUMS(i, j) (sums + ((i)*ACROSS + (j)) * 4)

#if WARPGROUPS
/* Hopper's warps multiply in fours, straight from shared memory and while their threads go on.
 * A descriptor has the address, the strides of panels and of eight lines, and the line's length. */
MR_FUNCTION u64 describe(int side, u32 stage, u32 outer, u32 depth)
{
    const u32 start = (slab_of(side, stage) + outer * DEPTH * 2) / 16 % 0x4000;
    const u32 skipped = depth * (ALONG_K(side) ? 2 : LINE(side)) / 16;
    const u32 panel = ALONG_K(side) ? 1 : DEPTH * LINE(side) / 16, lines = 8 * LINE(side) / 16;
    return (u64)(lines | (LINE(side) == 128 ? 1U : 2U) << 30) << 32 |
           start + skipped + (panel << 16);
}

/* With a LAG, one step's products run on while the next are started, and hold their stage. */
MR_FUNCTION void multiply(MR_BUFFERS, element *sums, corner own)
{
    const u32 top = mr_shuffle(WARP / 4 * 64, 0); /* so the compiler knows that lanes agree */
    u32 stage = own.shared, spare = fill_stages(MR_PASS, own, STAGES - 1 - LAG);
    for (mr_index step = 0; step < STEPS; step++) {
        await_copies(STAGES - 2 - LAG);
#ifndef X_NOFENCE
        publish_slabs();
#endif
        mr_barrier();
        open_products();
        MR_EVERY(depth, DEPTH, 16)
            MR_EACH(i, DOWN)
                start_product(SUMS(i, 0), describe(LEFT, stage, top + i * WARPS_DOWN * 16, depth),
                              describe(RIGHT, stage, 0, depth));
        close_products();
        request_slabs(MR_PASS, own, spare, step + STAGES - 1 - LAG);
        await_products(LAG);
        stage = stage_after(own, stage);
        spare = stage_after(own, spare);
    }
    await_products(0);
    MR_EACH(at, DOWN * ACROSS * 4)
        pin(sums[at]);
}
#else
#if ELEMENT_BYTES == 2
#define SLICE 16 /* of K in one instruction */
#define PARTS 4  /* of 16 rows or columns of a slice, in each thread */
typedef u32 part;

/* The left takes its four matrices down first, and the right along K first. */
MR_FUNCTION void read_fragment(int side, part *to, u32 slab, u32 outer, u32 depth)
{
    outer += LANE / (side ? 16 : 8) % 2 * 8;
    depth += LANE / (side ? 8 : 16) % 2 * 8;
    if (ALONG_K(side))
        READ_MATRICES(to, slab + place_in_slab(side, outer + LANE % 8, depth), "");
    else
        READ_MATRICES(to, slab + place_in_slab(side, depth + LANE % 8, outer), ".trans");
}
#else
#define SLICE 4
#define PARTS 2
typedef f64 part;

MR_FUNCTION void read_fragment(int side, part *to, u32 slab, u32 outer, u32 depth)
{
    MR_EACH(i, 2) {
        const u32 y = outer + i * 8 + LANE / 4, x = depth + LANE % 4;
        to[i] =
            read_double(slab + place_in_slab(side, ALONG_K(side) ? y : x, ALONG_K(side) ? x : y));
    }
}
#endif

typedef struct {
    part a[DOWN * PARTS], b[ACROSS * PARTS / 2];
} slice;

MR_FUNCTION void read_slice(slice *to, u32 stage, u32 depth)
{
    MR_EACH(i, DOWN)
        read_fragment(LEFT, to->a + i * PARTS, slab_of(LEFT, stage), FRAGMENT_TOP(i), depth);
    MR_EVERY(j, ACROSS, 2)
        read_fragment(RIGHT, to->b + j * PARTS / 2, slab_of(RIGHT, stage), FRAGMENT_LEFT(j), depth);
}

MR_FUNCTION void multiply_slice(element *sums, const slice *held)
{
    MR_EACH(i, DOWN)
        MR_EACH(j, ACROSS)
            multiply_fragments(SUMS(i, j), held->a + i * PARTS, held->b + j * PARTS / 2);
}

/* Each slice is read while the one before is multiplied, across the barrier too. By then a step's
 * stage is all in registers, and so is free for the next request. */
MR_FUNCTION void multiply(MR_BUFFERS, element *sums, corner own)
{
    slice held[2];
    u32 stage = own.shared;
    fill_stages(MR_PASS, own, STAGES);
    await_copies(STAGES - 1);
    mr_barrier();
    read_slice(&held[0], stage, 0);
    for (mr_index step = 0; step < STEPS; step++) {
        MR_EACH(turn, DEPTH / SLICE - 1) {
            read_slice(&held[(turn + 1) % 2], stage, (turn + 1) * SLICE);
            multiply_slice(sums, &held[turn % 2]);
        }
        await_copies(STAGES - 2);
        mr_barrier();
        read_slice(&held[0], stage_after(own, stage), 0);
        request_slabs(MR_PASS, own, stage, step + STAGES);
        multiply_slice(sums, &held[1]);
        stage = stage_after(own, stage);
    }
}
#endif

MR_FUNCTION void store_run(MR_BUFFERS, const element *run, int count, mr_index matrix, mr_index row,
                           mr_index column)
{
    MR_EVERY(at, count, C_WIDTH)
        if ((M % ROWS == 0 || row < M) && (N % COLUMNS == 0 || column + at < N))
            store_c_wide(matrix, row, column + at, run + at);
}

#if GATHERS
/* A thread's pairs of f16 would fill no sector of memory, so they meet in shared memory first. */
MR_FUNCTION void store_sums(MR_BUFFERS, const element *sums, corner own, mr_index matrix)
{
    const u32 line = COLUMNS * 2 + 16, thread = mr_thread();
    mr_barrier();
    MR_EACH(i, DOWN)
        MR_EACH(j, ACROSS)
            MR_EACH(y, 2)
                write_word(own.shared + (FRAGMENT_TOP(i) + y * 8 + LANE / 4) * line +
                               FRAGMENT_LEFT(j) * 2 + LANE % 4 * 4,
                           join_halves(SUMS(i, j)[2 * y], SUMS(i, j)[2 * y + 1]));
    mr_barrier();
    const int first = thread / (COLUMNS / 8), column = thread % (COLUMNS / 8) * 8;
    _Pragma("unroll 8") for (int turn = 0; turn < ROWS * COLUMNS / 8 / MR_THREADS; turn++)
    {
        const int row = first + turn * (MR_THREADS * 8 / COLUMNS);
        u32 words[4];
        element run[8];
        read_words(words, own.shared + row * line + column * 2);
        MR_EACH(i, 4)
            part_halves(run + 2 * i, words[i]);
        store_run(MR_PASS, run, 8, matrix, own.top + row, own.left + column);
    }
}
#else
MR_FUNCTION void store_sums(MR_BUFFERS, const element *sums, corner own, mr_index matrix)
{
    MR_EACH(i, DOWN)
        MR_EACH(y, 2)
            MR_EACH(j, ACROSS)
                store_run(MR_PASS, SUMS(i, j) + 2 * y, 2, matrix,
                          own.top + (int)(FRAGMENT_TOP(i) + y * 8 + LANE / 4),
                          own.left + (int)(FRAGMENT_LEFT(j) + LANE % 4 * 2));
}
#endif

MR_KERNEL
{
    const tile found = find_tile(mr_group());
    const corner own = {found.matrix % BATCH, found.top, found.left, found.matrix / BATCH * SPAN,
                        reserve_shared()};
    element sums[DOWN * ACROSS * 4];
    MR_EACH(at, DOWN * ACROSS * 4)
        sums[at] = ZERO;
    multiply(MR_PASS, sums, own);
    store_sums(MR_PASS, sums, own, found.matrix);
}
