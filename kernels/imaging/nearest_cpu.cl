/* As nearest.cl, for every i at once: finds the lower envelope of the parabolas, and walks along it
 * (Felzenszwalb and Huttenlocher 2012). A thread takes LINES neighbouring lines at a time. */
#define BLOCKS ((in_extent2 + LINES - 1) / LINES)

/* A line's parabolas, in the thread's own part of the scratch arrays. */
typedef struct {
    MR_GLOBAL i32 *place;
    MR_GLOBAL in_type *cost;
    i32 count, walked;
} envelope;

MR_FUNCTION void add_parabola(envelope *self, i32 place, in_type cost)
{
    i32 top = self->count - 1;
    for (; top > 0; top--) {
        const f64 before = self->place[top] - self->place[top - 1],
                  after = place - self->place[top];
        const f64 rise = (f64)cost - self->cost[top],
                  earlier_rise = (f64)self->cost[top] - self->cost[top - 1];
        if ((rise + (f64)SPACING * SPACING * (before + after) * after) * before >
            earlier_rise * after)
            break;
    }
    self->place[top + 1] = place;
    self->cost[top + 1] = cost;
    self->count = top + 2;
}

MR_FUNCTION f64 height_at(const envelope *self, i32 parabola, i32 at)
{
    const f64 length = (f64)(self->place[parabola] - at) * SPACING;
    return self->cost[parabola] + length * length;
}

MR_FUNCTION void walk_to(MR_BUFFERS, envelope *self, mr_index outer, i32 at, mr_index inner)
{
    f64 least = height_at(self, self->walked, at);
    for (; self->walked + 1 < self->count; self->walked++) {
        const f64 next = height_at(self, self->walked + 1, at);
        if (next > least)
            break;
        least = next;
    }
    store_out(outer, at, inner, (in_type)least);
    store_nearest(outer, at, inner, self->place[self->walked]);
}

MR_KERNEL
{
    const mr_index share = (in_extent0 * BLOCKS + MR_GROUPS - 1) / MR_GROUPS;
    const mr_index end = min((mr_group() + 1) * share, (mr_index)(in_extent0 * BLOCKS));
    for (mr_index block = mr_group() * share; block < end; block++) {
        const mr_index outer = block / BLOCKS, first = block % BLOCKS * LINES;
        const int count = (int)min((mr_index)LINES, (mr_index)(in_extent2 - first));
        envelope lines[LINES];
        for (int line = 0; line < count; line++) {
            const mr_index start = (mr_group() * LINES + line) * places_extent1;
            const envelope empty = {places + start, costs + start};
            lines[line] = empty;
            /* What a line with no finite cost gives. */
            empty.place[0] = 0;
            empty.cost[0] = MR_INFINITY;
        }
        for (i32 at = 0; at < in_extent1; at++)
            for (int line = 0; line < count; line++) {
                const in_type cost = load_in(outer, at, first + line);
                if (cost < MR_INFINITY)
                    add_parabola(&lines[line], at, cost);
            }
        for (i32 at = 0; at < in_extent1; at++)
            for (int line = 0; line < count; line++)
                walk_to(MR_PASS, &lines[line], outer, at, first + line);
    }
}
