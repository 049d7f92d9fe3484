/* A scan in which a thread goes through one part of LINES neighbouring lines, a block at a time.
 * With TOTALS it gives only each part's total. Follows scan_steps.cl. */

#define BUNDLES ((INNER + LINES - 1) / LINES)

MR_FUNCTION state scan_block(MR_BUFFERS, state before, mr_index outer, mr_index at, mr_index line)
{
    item items[ITEMS];
    FOR_ALL (run, ITEMS / WIDTH)
        load_run(MR_PASS, items + run * WIDTH, outer, at + run * WIDTH, line);
    const state total = summarise(MR_PASS, items);
#if !TOTALS
    hand_over(MR_PASS, items, before, outer, at, line);
    finish(MR_PASS, items, before);
    FOR_ALL (run, ITEMS / WIDTH)
        store_run(MR_PASS, items + run * WIDTH, outer, at + run * WIDTH, line);
#endif
    return chained(MR_PASS, before, total);
}

MR_KERNEL
{
    const mr_index first = mr_global() % BUNDLES * LINES, part = PARTS_rest(mr_global() / BUNDLES);
    const mr_index outer = PARTS_over(mr_global() / BUNDLES);
    if (outer >= OUTER)
        return;
    const int lines = LINES == 1 || INNER - first > LINES ? LINES : INNER - first;
    state carried[LINES];
    for (int own = 0; own < lines; own++)
        carried[own] = state_before(MR_PASS, outer, part, first + own);
    /* Whole blocks come apart from the last, so that they need no tests of their places. */
    const mr_index end = part < PARTS - 1 ? (part + 1) * PART : LENGTH;
    for (mr_index at = part * PART; at < end && at <= LENGTH - ITEMS; at += ITEMS) {
        for (int own = 0; own < lines; own++)
            carried[own] = scan_block(MR_PASS, carried[own], outer, at, first + own);
    }
    for (int own = 0; own < lines; own++) {
        const mr_index line = first + own;
#if TOTALS
        STORE_STATE(totals, part, carried[own]);
#else
        if (LENGTH % ITEMS && part == PARTS - 1)
            scan_block(MR_PASS, carried[own], outer, LENGTH / ITEMS * ITEMS, line);
#endif
    }
}
