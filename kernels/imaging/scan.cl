/* Running sums along the middle axis of [OUTER, LENGTH, INNER]. Follows team_sum.cl.
 *
 * A team takes one part of LINES neighbouring lines, ITEMS elements a thread at a time. With
 * TOTALS it gives only the part's sum. Else it starts from the sum of the parts before. */

#define PARTS ((LENGTH + PART - 1) / PART)
#define BUNDLES ((INNER + LINES - 1) / LINES)

MR_FUNCTION void load_items(MR_BUFFERS, sum_type *items, mr_index outer, mr_index at, mr_index line)
{
#if WIDE
    if (at <= LENGTH - ITEMS) {
        load_in_wide(items, outer, 0, at);
        return;
    }
#endif
    MR_UNROLL
    for (int i = 0; i < ITEMS; i++) {
        items[i] = SUM_ZERO;
        if (i < LENGTH - at)
            items[i] = WIDE ? load_in(outer, 0, at + i) : load_in(outer, at + i, line);
    }
}

#if !TOTALS
MR_FUNCTION void store_items(MR_BUFFERS, sum_type *items, mr_index outer, mr_index at,
                             mr_index line)
{
#if WIDE
    if (at <= LENGTH - ITEMS) {
        store_out_wide(outer, 0, at, items);
        return;
    }
#endif
    MR_UNROLL
    for (int i = 0; i < ITEMS; i++)
        if (i < LENGTH - at)
            store_out(outer, WIDE ? 0 : at + i, WIDE ? at + i : line, items[i]);
}
#endif

MR_KERNEL
{
    MR_SHARED sum_type shared[TEAM_SHARED];
    const mr_index team = mr_global() / TEAM, first = team % BUNDLES * LINES;
    const mr_index part = team / BUNDLES % PARTS;
    /* Spare teams repeat the last line, so as to reach the barriers. */
    const bool exists = team / BUNDLES / PARTS < OUTER;
    const mr_index outer = exists ? team / BUNDLES / PARTS : OUTER - 1;
    const int lines = LINES == 1 || INNER - first > LINES ? LINES : INNER - first;
    sum_type carried[LINES];
    for (int line = 0; line < lines; line++) {
        carried[line] = SUM_ZERO;
#if PARTS > 1 && !TOTALS
        if (part > 0)
            carried[line] = load_ends(outer, part - 1, first + line);
#endif
    }
    for (int done = 0; done < PART; done += TEAM * ITEMS) {
        const mr_index at = part * PART + done + mr_thread() % TEAM * ITEMS;
        for (int line = 0; line < lines; line++) {
            sum_type items[ITEMS], total;
            load_items(MR_PASS, items, outer, at, first + line);
            MR_UNROLL
            for (int i = 1; i < ITEMS; i++)
                items[i] = items[i - 1] + items[i];
            const sum_type before = carried[line] + sum_before(items[ITEMS - 1], &total, shared);
            carried[line] = carried[line] + total;
#if !TOTALS
            MR_UNROLL
            for (int i = 0; i < ITEMS; i++)
                items[i] = before + items[i];
            if (exists)
                store_items(MR_PASS, items, outer, at, first + line);
#endif
        }
    }
#if TOTALS
    for (int line = 0; line < lines; line++)
        if (exists && mr_thread() % TEAM == 0)
            store_out(outer, part, first + line, carried[line]);
#endif
}
