/* Folds along the rows of [ROWS, COLUMNS], and the maps that use them. A row has PARTS pieces of
 * SPAN columns, and a TEAM of threads takes each piece through every phase in turn. Later phases
 * find the row in registers or in the cache, so memory is read once. */
#define TURN (TEAM * LANES)
#define TURNS ((SPAN + TURN - 1) / TURN)
#if (TURNS <= 8 || TURNS * LANES <= 32) && !MR_CPU
#define UNROLL_TURNS MR_UNROLL
#elif MR_CPU
#define UNROLL_TURNS _Pragma("unroll 1")
#else
#define UNROLL_TURNS _Pragma("unroll 4")
#endif

typedef struct {
    mr_index row, first, end;
    int member; /* of the team */
} piece_place;

/* Runs `wide` or `single` at each `column` that is this thread's. */
#define EACH_COLUMN(at, wide, single)                                                              \
    UNROLL_TURNS for (int turn = 0; turn < TURNS; turn++)                                          \
    {                                                                                              \
        const mr_index column = at.first + turn * TURN + at.member * LANES;                        \
        if ((COLUMNS % SPAN == 0 && SPAN % TURN == 0) || column + LANES <= at.end)                 \
            wide;                                                                                  \
    }                                                                                              \
    if (COLUMNS % LANES && at.end == COLUMNS) {                                                    \
        for (mr_index column = COLUMNS / LANES * LANES + at.member; column < COLUMNS;              \
             column += TEAM)                                                                       \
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
    const bool is_spare =
        (mr_index)ROWS * PARTS % (MR_THREADS / TEAM) && wanted >= (mr_index)ROWS * PARTS;
    const mr_index piece = is_spare ? (mr_index)ROWS * PARTS - 1 : wanted;
    piece_place at = {piece / PARTS, piece % PARTS * SPAN, COLUMNS, mr_thread() % TEAM};
    if (PARTS > 1 && at.first + SPAN < COLUMNS)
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
        results(MR_PASS, &known, at.row, piece % PARTS);
}
