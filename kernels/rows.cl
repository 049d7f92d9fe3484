/* Folds along the rows of a table of COLUMNS, and the maps that use them. A row has PARTS pieces of
 * SPAN columns, and a TEAM of threads takes each piece through every phase in turn. Later phases
 * find the row in registers or in the cache, so memory is read once. */
#define TURN (TEAM * LANES)

typedef struct {
    mr_index row, first, end;
    int member; /* of the team */
} piece_place;

/* A few TURNS are written out. With more it is 0, and there is a loop. */
#if TURNS
#define EACH_WIDE(at, wide)                                                                        \
    MR_EACH(turn, TURNS)                                                                           \
    {                                                                                              \
        const mr_index column = at.first + turn * TURN + at.member * LANES;                        \
        if ((IS_KNOWN && (turn + 1) * TURN <= COLUMNS) || column + LANES <= at.end)                \
            wide;                                                                                  \
    }
#else
#if MR_CPU
#define UNROLL_TURNS _Pragma("unroll 1")
#else
#define UNROLL_TURNS _Pragma("unroll 4")
#endif
#define EACH_WIDE(at, wide)                                                                        \
    const int turns = (mr_unsigned)(at.end - at.first + TURN - (at.member + 1) * LANES) / TURN;    \
    UNROLL_TURNS for (int turn = 0; turn < turns; turn++)                                          \
    {                                                                                              \
        const mr_index column = at.first + turn * TURN + at.member * LANES;                        \
        wide;                                                                                      \
    }
#endif

/* Runs `wide` or `single` at each `column` that is this thread's. */
#define EACH_COLUMN(at, wide, single)                                                              \
    EACH_WIDE(at, wide)                                                                            \
    if (HAS_TAIL && at.end == COLUMNS) {                                                           \
        for (mr_index column = (COLUMNS & -LANES) + at.member; column < COLUMNS; column += TEAM)   \
            single;                                                                                \
    }

#if TEAM > (MR_WARP ? MR_WARP : 1)
#define SHARE(fold)                                                                                \
    MR_SHARED_ARRAY(fold##_state, fold##_shared, MR_THREADS / (MR_WARP ? MR_WARP : 1));
#else
#define SHARE(fold) MR_LOCAL fold##_state *const fold##_shared = 0;
#endif

#define PHASE(fold) fold##_put(&known.fold, 0, 0, fold##_row(MR_PASS, &known, at, fold##_shared));

/* FOLDS */

MR_KERNEL
{
    EACH_FOLD(SHARE)
    /* Spare teams repeat the last piece, so that they reach every barrier. */
    const mr_index wanted = (mr_unsigned)mr_global() / TEAM;
    const bool is_spare = MR_THREADS > TEAM && wanted >= PIECES;
    const mr_index piece = is_spare ? PIECES - 1 : wanted;
    const mr_index part = PARTS_rest(piece);
    piece_place at = {PARTS_over(piece), part * SPAN, COLUMNS, mr_thread() % TEAM};
    if (HAS_PARTS && at.first + SPAN < COLUMNS)
        at.end = at.first + SPAN;

    known_folds known;
    EACH_FOLD(PHASE)
    if (is_spare)
        return;
#if HAS_CELLS
    EACH_COLUMN(at, cells_wide(MR_PASS, &known, at.row, column),
                cells_single(MR_PASS, &known, at.row, column))
#endif
    if (at.member == 0)
        results(MR_PASS, &known, at.row, part);
}
