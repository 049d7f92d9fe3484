/* One stage of a Stockham transform. A kernel has this text once for each stage, after these:
 *
 *   STAGE(name)  a name of this stage's own
 *   RADIX, SPAN  it joins RADIX transforms of length SPAN into one. A radix of 1 only moves data
 *   ROOTS        where the twiddles of an odd radix's own butterfly start
 *   ACROSS       neighbouring threads take neighbouring lines, and not neighbouring elements
 *   FIRST, LAST  it reads the input, or writes the output, in place of shared memory
 *   FILTERS      it applies the filter to what it reads */
#define STRIDE (LENGTH / RADIX)
#define ITEMS (LINES * STRIDE)
#define LINE(item) (ACROSS ? (item) % LINES : (item) / STRIDE)
#define ELEMENT(item) (ACROSS ? (item) / LINES : (item) % STRIDE)

MR_FUNCTION void STAGE(butterfly)(MR_BUFFERS, number *v)
{
#if RADIX == 2
    butterfly2(v);
#elif RADIX == 4
    butterfly4(v);
#elif RADIX == 8
    butterfly8(v);
#elif RADIX == 16
    butterfly16(v);
#elif RADIX > 1
    /* Outputs k and RADIX - k share their cosine terms, and their sine terms but for the sign. */
    const number first = v[0];
    number sums[RADIX / 2], differences[RADIX / 2];
    MR_UNROLL
    for (int n = 0; n < RADIX / 2; n++) {
        sums[n] = plus(v[n + 1], v[RADIX - 1 - n]);
        differences[n] = quarter_turn(minus(v[n + 1], v[RADIX - 1 - n]));
        v[0] = plus(v[0], sums[n]);
    }
    MR_UNROLL
    for (int k = 1; k <= RADIX / 2; k++) {
        number cosines = first, sines = make(0, 0);
        MR_UNROLL
        for (int n = 0; n < RADIX / 2; n++) {
            const int power = k * (n + 1) % RADIX;
            const pair root = load_twiddles(ROOTS + min(power, RADIX - power));
            cosines = scale_add(sums[n], root.x, cosines);
            sines = scale_add(differences[n], 2 * power < RADIX ? -root.y : root.y, sines);
        }
        v[k] = plus(cosines, sines);
        v[RADIX - k] = minus(cosines, sines);
    }
#endif
}

MR_FUNCTION void STAGE(gather)(MR_BUFFERS, MR_LOCAL const number *from, u32 item, number *v)
{
    const u32 line = LINE(item), n = ELEMENT(item);
    MR_UNROLL
    for (int r = 0; r < RADIX; r++) {
#if FIRST
        v[r] = fetch(MR_PASS, line, n + r * STRIDE);
#elif FILTERS
        v[r] = filtered(MR_PASS, from, line, n, r * STRIDE);
#else
        v[r] = from[place(line, n, r * STRIDE)];
#endif
        if (SPAN > 1 && r > 0) {
            const pair twiddle = load_twiddles(r * SPAN + (int)(n % SPAN));
            v[r] = times(v[r], twiddle.x, twiddle.y);
        }
    }
    STAGE(butterfly)(MR_PASS, v);
}

MR_FUNCTION void STAGE(scatter)(MR_BUFFERS, MR_LOCAL number *to, u32 item, const number *v)
{
    const u32 line = LINE(item), n = ELEMENT(item);
    MR_UNROLL
    for (int r = 0; r < RADIX; r++) {
#if LAST
        deliver(MR_PASS, line, n + r * STRIDE, v[r]);
#else
        to[place(line, n / SPAN * (SPAN * RADIX) + n % SPAN, r * SPAN)] = v[r];
#endif
    }
}

MR_FUNCTION void STAGE(run)(MR_BUFFERS, MR_LOCAL const number *from, MR_LOCAL number *to)
{
#if MR_CPU
    for (u32 item = 0; item < ITEMS; item++) {
        number v[RADIX];
        STAGE(gather)(MR_PASS, from, item, v);
        STAGE(scatter)(MR_PASS, to, item, v);
    }
#else
    /* `from` and `to` are the same memory, so the lines wait in registers between the barriers. */
    enum { TURNS = (ITEMS + MR_THREADS - 1) / MR_THREADS };
    const u32 thread = (u32)mr_thread() % MR_THREADS;
    number v[TURNS][RADIX];
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++)
        if (thread + turn * MR_THREADS < ITEMS)
            STAGE(gather)(MR_PASS, from, thread + turn * MR_THREADS, v[turn]);
    if (!FIRST && !LAST)
        mr_barrier();
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++)
        if (thread + turn * MR_THREADS < ITEMS)
            STAGE(scatter)(MR_PASS, to, thread + turn * MR_THREADS, v[turn]);
    if (!LAST)
        mr_barrier();
#endif
}

#undef STAGE
#undef RADIX
#undef SPAN
#undef ROOTS
#undef ACROSS
#undef FIRST
#undef LAST
#undef FILTERS
