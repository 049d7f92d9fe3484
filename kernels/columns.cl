/* Folds of [OUTER, HEIGHT, WIDTH] along its height, in PARTS of SPAN steps, and the maps that use
 * them. A thread takes STRIPS neighbouring blocks, each of ROWS along the first axis by LANES along
 * the last. A group is ACROSS such threads by a TEAM that shares the steps. Threads are dealt out
 * in panels that are PANEL wide. */
#define STRIP (STRIPS * LANES)

typedef struct {
    mr_index line, first, left;
    int member;        /* of the team */
    int steps, strips; /* that there are here, which for a spare thread is none */
} strip_place;

/* A block that would stick out is moved back, and repeats a little of its neighbour's work. */
MR_FUNCTION mr_index column_of(MR_BUFFERS, strip_place at, int strip)
{
    const mr_index column = at.left + strip * LANES;
    return STICKS_OUT && column > WIDTH - LANES ? WIDTH - LANES : column;
}

/* Runs `action` at each `step` and `strip` that is this thread's. */
#define EACH_BLOCK(at, action)                                                                     \
    UNROLL_TURNS for (int turn = at.member; turn < at.steps; turn += TEAM)                         \
    {                                                                                              \
        const mr_index step = at.first + turn;                                                     \
        for (int strip = 0; strip < (STRIPS > 1 ? at.strips : 1); strip++)                         \
            action;                                                                                \
    }

#if TEAM > 1
#define SHARE(fold) MR_SHARED_ARRAY(fold##_state, fold##_shared, BATCH *MR_THREADS);
#else
#define SHARE(fold) MR_LOCAL fold##_state *const fold##_shared = 0;
#endif
#define PHASE(fold)                                                                                \
    for (int strip = 0; strip < STRIPS; strip++)                                                   \
        fold##_clear(&known[strip].fold);                                                          \
    EACH_BLOCK(at, fold##_take(MR_PASS, known + strip, at.line, step,                              \
                               column_of(MR_PASS, at, strip), &known[strip].fold))                 \
    fold##_join(&known[0].fold, at.member, fold##_shared);

/* FOLDS */

MR_KERNEL
{
    EACH_FOLD(SHARE)
    const mr_index part = HAS_PARTS ? TILES_over(mr_group()) : 0;
    const mr_unsigned own = (mr_group() - part * TILES) * ACROSS + mr_thread() % ACROSS;
    const mr_unsigned line = PANEL_over(own);
    strip_place at = {BLOCKS_DOWN_rest(line) * ROWS, part * SPAN,
                      (BLOCKS_DOWN_over(line) * PANEL + PANEL_rest(own)) * STRIP,
                      mr_thread() / ACROSS};
    if (ROWS > 1 && at.line > OUTER - ROWS)
        at.line = OUTER - ROWS;
    const bool is_spare = at.left >= WIDTH || (MR_THREADS > ACROSS * TEAM && at.member >= TEAM);
    at.steps = is_spare ? 0 : at.first + SPAN < HEIGHT ? SPAN : HEIGHT - at.first;
    at.strips = at.left + STRIP <= WIDTH ? STRIPS : (WIDTH - at.left + LANES - 1) / LANES;

    known_folds known[STRIPS];
    EACH_FOLD(PHASE)
#if HAS_CELLS
    EACH_BLOCK(at, cells_take(MR_PASS, known + strip, at.line, step, column_of(MR_PASS, at, strip)))
#endif
    if (at.member > 0 || at.steps == 0)
        return;
    for (int strip = 0; strip < (STRIPS > 1 ? at.strips : 1); strip++)
        results(MR_PASS, known + strip, at.line, part, column_of(MR_PASS, at, strip));
}
