/* Line integrals by Joseph's method: a ray crosses each row, or each column if it runs closer to
 * level, and takes the value between the two nearest pixels. `in` is from project_layout.cl. A
 * thread follows RUN neighbouring rays through the slices of one group. */
typedef in_type real;

#define SLICES in_extent4
#define RUNS ((out_extent2 + RUN - 1) / RUN)

MR_FUNCTION void load_place(MR_BUFFERS, real *values, mr_index group, int columns, int line,
                            int place)
{
#if SLICES > 1
    load_in_wide(values, group, columns, line, place, 0);
#else
    values[0] = load_in(group, columns, line, place, 0);
#endif
}

MR_KERNEL
{
    const mr_index group = mr_global() / RUNS / out_extent1;
    if (group >= in_extent0)
        return;
    const int angle = mr_global() / RUNS % out_extent1, first = mr_global() % RUNS * RUN;
    const directions_type direction = load_directions(angle);
    const real right = direction.x, down = -direction.y, centre = load_centres(group * SLICES);
    const int columns = fabs(down) > fabs(right);
    const int lines = columns ? WIDTH : HEIGHT, places = columns ? HEIGHT : WIDTH;
    const real stretch = 1 / (columns ? down : right), slope = -(columns ? right : down) * stretch;

    real starts[RUN], sums[RUN][SLICES] = {{0}};
    for (int ray = 0; ray < RUN; ray++)
        starts[ray] = mr_fma((real)(first + ray) - centre, stretch, (real)(places / 2 + 1));
    for (int line = 0; line < lines; line++) {
        for (int ray = 0; ray < RUN; ray++) {
            const real at = mr_fma((real)(line - lines / 2), slope, starts[ray]);
            const bool inside = at > 0 && at < (real)(places + 1);
            const int place = (int)(inside ? at : 0);
            const real past = at - (real)place;
            real before[SLICES], after[SLICES];
            load_place(MR_PASS, before, group, columns, line, place);
            load_place(MR_PASS, after, group, columns, line, place + 1);
            for (int s = 0; s < SLICES; s++)
                sums[ray][s] += inside ? mr_fma(past, after[s], (1 - past) * before[s]) : 0;
        }
    }
    for (int s = 0; s < SLICES && group * SLICES + s < out_extent0; s++)
        for (int ray = 0; ray < RUN && first + ray < out_extent2; ray++)
            store_out(group * SLICES + s, angle, first + ray,
                      isnan(centre) ? centre : sums[ray][s] * fabs(stretch));
}
