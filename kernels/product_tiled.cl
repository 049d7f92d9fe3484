/* Large matrix products on a GPU.
 *
 * A group owns ROWS by COLUMNS results, and each thread THREAD_ROWS by THREAD_COLUMNS of those, in
 * registers. Slabs DEPTH deep pass through two shared buffers: the next is on its way from memory
 * while this one is multiplied, so a step needs one barrier. */
#define PACK (16 / (int)sizeof(element))
typedef union {
    f32x4 whole;
    element part[PACK];
} pack;

#define BLOCK(side) ((side) ? COLUMNS : ROWS)
/* A spare pack in each line spreads a transposing write over the banks. */
#define LINE(side) (BLOCK(side) / PACK + 1)
#define PIECES(side) (BLOCK(side) * DEPTH / WIDTH(side))
#define TURNS(side) CEILING(PIECES(side), MR_THREADS)
#define DOWN (ROWS / THREAD_ROWS)
#define ACROSS (COLUMNS / THREAD_COLUMNS)
/* 32 neighbouring threads cover 4 by 8 places, so that they read few distinct packs. */
#define RUN LESSER(ACROSS, 8)

/* Where in the slab a thread's piece lies in one turn. False if it has none. */
MR_FUNCTION bool find_piece(int side, int turn, int *outer, int *depth)
{
    const u32 piece = mr_thread() + turn * MR_THREADS;
    const u32 in_line = (ALONG_K(side) ? DEPTH : BLOCK(side)) / WIDTH(side);
    const int slow = piece / in_line, fast = piece % in_line * WIDTH(side);
    *outer = ALONG_K(side) ? slow : fast;
    *depth = ALONG_K(side) ? fast : slow;
    return PIECES(side) % MR_THREADS == 0 || piece < PIECES(side);
}

MR_FUNCTION void fetch_slab(MR_BUFFERS, int side, element *held, mr_index batch, mr_index first,
                            mr_index start)
{
    MR_UNROLL
    for (int turn = 0; turn < TURNS(side); turn++) {
        int outer, depth;
        if (find_piece(side, turn, &outer, &depth))
            fetch(MR_PASS, side, held + turn * WIDTH(side), batch, first + outer, start + depth);
    }
}

MR_FUNCTION void share_piece(int side, MR_LOCAL pack *slab, const element *piece, u32 outer,
                             u32 depth, mr_index start)
{
    if (!ALONG_K(side) && WIDTH(side) == PACK) {
        pack gathered;
        MR_UNROLL
        for (int i = 0; i < PACK; i++)
            gathered.part[i] = WITHIN_K(piece[i], start + (int)depth);
        slab[depth * LINE(side) + outer / PACK].whole = gathered.whole;
        return;
    }
    MR_LOCAL element *to = (MR_LOCAL element *)(slab + depth * LINE(side)) + outer;
    MR_UNROLL
    for (int i = 0; i < WIDTH(side); i++)
        to[ALONG_K(side) ? i * LINE(side) * PACK : i] = WITHIN_K(piece[i], start + (int)depth);
}

MR_FUNCTION void share_slab(int side, MR_LOCAL pack *slab, const element *held, mr_index start)
{
    MR_UNROLL
    for (int turn = 0; turn < TURNS(side); turn++) {
        int outer, depth;
        if (find_piece(side, turn, &outer, &depth))
            share_piece(side, slab, held + turn * WIDTH(side), outer, depth, start);
    }
}

/* A thread's rows, and its columns, are packs that lie `stride` packs apart. */
MR_FUNCTION void read_packs(element *to, MR_LOCAL const pack *from, int count, int stride)
{
    MR_UNROLL
    for (int i = 0; i < count / PACK; i++) {
        pack one;
        one.whole = from[i * stride].whole;
        MR_UNROLL
        for (int j = 0; j < PACK; j++)
            to[i * PACK + j] = one.part[j];
    }
}

MR_FUNCTION void multiply_slabs(element *sums, MR_LOCAL const pack *left,
                                MR_LOCAL const pack *right)
{
    MR_UNROLL
    for (int depth = 0; depth < DEPTH; depth++) {
        element a[THREAD_ROWS], b[THREAD_COLUMNS];
        read_packs(a, left + depth * LINE(LEFT), THREAD_ROWS, DOWN);
        read_packs(b, right + depth * LINE(RIGHT), THREAD_COLUMNS, ACROSS);
        MR_UNROLL
        for (int i = 0; i < THREAD_ROWS; i++) {
            MR_UNROLL
            for (int j = 0; j < THREAD_COLUMNS; j++)
                sums[i * THREAD_COLUMNS + j] =
                    multiply_add(a[i], b[j], sums[i * THREAD_COLUMNS + j]);
        }
    }
}

MR_FUNCTION void store_sums(MR_BUFFERS, element *sums, mr_index matrix, mr_index top, mr_index left)
{
    MR_UNROLL
    for (int i = 0; i < THREAD_ROWS; i++) {
        const mr_index row = top + i / PACK * DOWN * PACK + i % PACK;
        MR_UNROLL
        for (int j = 0; j < THREAD_COLUMNS; j += C_WIDTH) {
            const mr_index column = left + j / PACK * ACROSS * PACK + j % PACK;
            if ((M % ROWS == 0 || row < M) && (N % COLUMNS == 0 || column < N))
                store_c_wide(matrix, row, column, sums + i * THREAD_COLUMNS + j);
        }
    }
}

MR_KERNEL
{
    MR_SHARED pack lefts[2][DEPTH * LINE(LEFT)];
    MR_SHARED pack rights[2][DEPTH * LINE(RIGHT)];

    const tile found = find_tile(mr_group());
    const mr_index matrix = found.matrix, top = found.top, left = found.left;
    const mr_index batch = matrix % BATCH, start = matrix / BATCH * SPAN;
    const u32 thread = mr_thread();
    const int y = thread / RUN % DOWN, x = thread / (RUN * DOWN) * RUN + thread % RUN;

    element sums[THREAD_ROWS * THREAD_COLUMNS];
    MR_UNROLL
    for (int i = 0; i < THREAD_ROWS * THREAD_COLUMNS; i++)
        sums[i] = ZERO;

    element a[TURNS(LEFT) * A_WIDTH], b[TURNS(RIGHT) * B_WIDTH];
    fetch_slab(MR_PASS, LEFT, a, batch, top, start);
    fetch_slab(MR_PASS, RIGHT, b, batch, left, start);
    for (mr_index done = DEPTH, buffer = 0; done <= SPAN; done += DEPTH, buffer ^= 1) {
        share_slab(LEFT, lefts[buffer], a, start + done - DEPTH);
        share_slab(RIGHT, rights[buffer], b, start + done - DEPTH);
        mr_barrier();
        if (done < SPAN) {
            fetch_slab(MR_PASS, LEFT, a, batch, top, start + done);
            fetch_slab(MR_PASS, RIGHT, b, batch, left, start + done);
        }
        multiply_slabs(sums, lefts[buffer] + y, rights[buffer] + x);
    }
    store_sums(MR_PASS, sums, matrix, top + y * PACK, left + x * PACK);
}
