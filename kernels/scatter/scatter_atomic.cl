/* The sums of i64 by key, or else the maxima of u32. Integers give the same result in any order.
 * A group takes one part of ROWS rows. A thread takes RUN neighbours at a time, and goes to the
 * table only when the key changes. `table` is [sets, rows, SIZE, WORDS], with the low word first.
 * With OWN_TABLE, a group collects in shared memory first. Follows scatter_common.cl. */

#define SUMS (WORDS == 2)
#define WIDTH 4

#define ADD_TO(name, space)                                                                        \
    MR_FUNCTION void name(space u32 *cell, u64 value)                                              \
    {                                                                                              \
        const u32 low = (u32)value;                                                                \
        u32 high = (u32)(value >> 32);                                                             \
        if (low && SUMS)                                                                           \
            high += mr_atomic_add(cell, low) > ~low;                                               \
        else if (low)                                                                              \
            mr_atomic_max(cell, low);                                                              \
        if (high && SUMS)                                                                          \
            mr_atomic_add(cell + 1, high);                                                         \
    }
ADD_TO(add_to_table, MR_GLOBAL)
ADD_TO(add_to_own, MR_LOCAL)

typedef struct {
    mr_index set, bundle;
    i32 key;
    in_type held[ROWS];
} run;

MR_FUNCTION void hand_in(MR_BUFFERS, const run *self, int row, i32 key, u64 value)
{
    const mr_index whole = self->bundle * ROWS + row;
    if (whole < in_extent1)
        add_to_table(table + ((self->set * in_extent1 + whole) * SIZE + key) * WORDS, value);
}

MR_FUNCTION void change_key(MR_BUFFERS, run *self, i32 key, MR_LOCAL u32 *own)
{
    FOR_ALL (row, ROWS) {
        if (counts(self->key) && OWN_TABLE)
            add_to_own(own + (row * SIZE + self->key) * WORDS, self->held[row]);
        else if (counts(self->key))
            hand_in(MR_PASS, self, row, self->key, self->held[row]);
        self->held[row] = 0;
    }
    self->key = key;
}

MR_FUNCTION void take(MR_BUFFERS, run *self, mr_index at, MR_LOCAL u32 *own)
{
    i32 found[WIDTH];
    in_type values[ROWS][WIDTH];
    if (at <= in_extent2 - WIDTH) {
        load_keys_wide(found, self->set, at);
        FOR_ALL (row, ROWS)
            load_in_wide(values[row], self->set, ROW(self->bundle, row), at);
    } else {
        FOR_ALL (i, WIDTH) {
            const mr_index held = min(at + i, (mr_index)(in_extent2 - 1));
            found[i] = held == at + i ? load_keys(self->set, held) : -1;
            FOR_ALL (row, ROWS)
                values[row][i] = load_in(self->set, ROW(self->bundle, row), held);
        }
    }
    FOR_ALL (i, WIDTH) {
        if (!counts(found[i]))
            continue;
        if (found[i] != self->key)
            change_key(MR_PASS, self, found[i], own);
        FOR_ALL (row, ROWS) {
            self->held[row] = SUMS ? (in_type)((u64)self->held[row] + (u64)values[row][i])
                                   : max(self->held[row], values[row][i]);
        }
    }
}

MR_KERNEL
{
    MR_SHARED u32 own[OWN_TABLE ? ROWS * SIZE * WORDS : 1];
    const mr_index start = PARTS_rest(mr_group() / BUNDLES) * PART;
    run self = {(mr_index)PARTS_over(mr_group() / BUNDLES), mr_group() % BUNDLES, -1, {0}};
#if OWN_TABLE
    for (int cell = mr_thread(); cell < ROWS * SIZE * WORDS; cell += MR_THREADS)
        own[cell] = 0;
    mr_barrier();
#endif
    for (int first = mr_thread() * RUN; first < PART; first += MR_THREADS * RUN) {
        for (int done = first; done < first + RUN && done < in_extent2 - start; done += WIDTH)
            take(MR_PASS, &self, start + done, own);
    }
    change_key(MR_PASS, &self, -1, own);
#if OWN_TABLE
    mr_barrier();
    for (int cell = mr_thread(); cell < ROWS * SIZE; cell += MR_THREADS) {
        const u64 high = SUMS ? own[cell * WORDS + WORDS - 1] : 0;
        hand_in(MR_PASS, &self, cell / SIZE, cell % SIZE, high << 32 | own[cell * WORDS]);
    }
#endif
}
