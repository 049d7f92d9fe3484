/* One stage of a CPU's transform, in place on `count` elements. A kernel has this text once for
 * each stage, after RADIX, BUTTERFLY, SPAN and STAGE, which are as in fft_stage.cl.
 *
 * Stages of falling span take elements in order, and leave them scrambled. With `rises`, the same
 * stages in the opposite order take them scrambled, and leave them in order. */
#if RADIX <= 13
#define EACH_IF_SMALL MR_UNROLL
#else
#define EACH_IF_SMALL _Pragma("nounroll")
#endif

MR_FUNCTION void STAGE(run)(MR_BUFFERS, MR_LOCAL number *line, int count, bool rises)
{
    for (int start = 0; start < count; start += SPAN * RADIX) {
        for (int k = 0; k < SPAN; k++) {
            MR_LOCAL number *first = line + start + k;
            number v[RADIX];
            EACH_IF_SMALL
            for (int r = 0; r < RADIX; r++)
                v[r] = first[r * SPAN];
            if (!rises)
                BUTTERFLY(v);
            EACH_IF_SMALL
            for (int r = 1; r < (SPAN > 1 ? RADIX : 0); r++) {
                const pair twiddle = load_twiddles(r * SPAN + k);
                v[r] = times(v[r], twiddle.x, twiddle.y);
            }
            if (rises)
                BUTTERFLY(v);
            EACH_IF_SMALL
            for (int r = 0; r < RADIX; r++)
                first[r * SPAN] = v[r];
        }
    }
}

#undef EACH_IF_SMALL
#undef STAGE
#undef RADIX
#undef BUTTERFLY
#undef SPAN
