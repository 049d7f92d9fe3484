/* Transforms a group's lines on a CPU, in place in its cache: see fft_cpu_layout.cl.
 *
 * FALLING and RISING list the stages in their two orders: see fft_cpu_stage.cl. Those of short span
 * take one BLOCK after the other, which stays in the nearest cache meanwhile. */
#define WHOLE(stage) run_##stage(MR_PASS, line, LENGTH, rises);
#define BLOCKS(stages)                                                                             \
    for (int start = 0; start < LENGTH; start += BLOCK) {                                          \
        stages                                                                                     \
    }
#define PART(stage) run_##stage(MR_PASS, line + start, BLOCK, rises);

MR_FUNCTION void mix_spectrum(MR_BUFFERS, MR_LOCAL number *line, bool joins, bool is_scrambled)
{
    if (!joins)
        line[LENGTH] = line[0];
    for (int k = 0; k <= LENGTH / 2; k++) {
        MR_LOCAL number *low = line + position(MR_PASS, k, is_scrambled);
        MR_LOCAL number *high = line + position(MR_PASS, LENGTH - k, is_scrambled);
        number v[2] = {*low, *high};
        if (joins)
            join_spectrum(MR_PASS, v, k);
        else
            part_spectrum(MR_PASS, v, k);
        *high = v[1];
        *low = v[0];
    }
}

MR_FUNCTION void transform(MR_BUFFERS, MR_LOCAL number *lines, bool rises, bool from_real)
{
    for (int bundle = 0; bundle * LANES < count_lines(MR_PASS); bundle++) {
        MR_LOCAL number *line = lines + bundle * PITCH;
        if (IS_REAL && !from_real)
            mix_spectrum(MR_PASS, line, true, rises);
        if (rises) {
            RISING
        } else {
            FALLING
        }
        if (from_real)
            mix_spectrum(MR_PASS, line, false, !rises);
    }
}

MR_KERNEL
{
    MR_SHARED number lines[BUNDLES * PITCH];
    lines_of_in(MR_PASS, lines);
    transform(MR_PASS, lines, false, REAL_IN);
#if HAS_MIDDLE
    lines_of_middle(MR_PASS, lines);
    transform(MR_PASS, lines, true, REAL_MIDDLE);
#endif
    lines_of_out(MR_PASS, lines);
}
