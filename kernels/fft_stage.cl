/* One stage of a Stockham transform. A kernel has this text once for each stage, after these:
 *
 *   STAGE(name)   a name of this stage's own, and EARLIER(name) one of the stage before
 *   RADIX, SPAN   its BUTTERFLY joins RADIX transforms of length SPAN. Radix 1 only moves data
 *   TWIDDLES      where its twiddles start
 *   MIRRORS       instead it takes elements n and LENGTH - n of a real line's spectrum
 *   MAPS          it ends the first transform, applies the map, and starts the second
 *   ACROSS        neighbouring threads take neighbouring lines, and not neighbouring elements
 *   GAPS_IN, GAPS_OUT  see place()
 *   NUMBER, LAST  stage 0 reads the input, and the last writes the output
 *
 * The lines stay in the threads' registers, `held`, and change hands through shared memory. */
#define STRIDE (MIRRORS ? LENGTH / 2 + 1 : LENGTH / RADIX)
#define ITEMS (LINES * STRIDE)
#define LINE(item) (ACROSS ? (item) % LINES : (item) / STRIDE)
#define ELEMENT(item) (ACROSS ? (item) / LINES : (item) % STRIDE)
#define TURNS ((ITEMS + MR_THREADS - 1) / MR_THREADS)
#define OWN_ITEM ((u32)mr_thread() % MR_THREADS + turn * MR_THREADS)

MR_FUNCTION void STAGE(gather)(MR_BUFFERS, MR_LOCAL const cell *from, u32 item, int part, number *v)
{
    const u32 line = LINE(item), n = ELEMENT(item);
    MR_UNROLL
    for (int r = 0; r < RADIX; r++) {
        if (NUMBER == 0)
            v[r] = fetch(MR_PASS, line, MIRRORS && r ? LENGTH - n : n + r * STRIDE);
        else if (MIRRORS && r)
            set_part(v + r, part, from[place(line, n ? LENGTH - n : 0, 0, GAPS_IN)]);
        else
            set_part(v + r, part, from[place(line, n, r * STRIDE, GAPS_IN)]);
    }
}

MR_FUNCTION void STAGE(compute)(MR_BUFFERS, u32 item, number *v)
{
    const u32 line = LINE(item), n = ELEMENT(item);
#if MIRRORS
    if (NUMBER > 0)
        part_spectrum(MR_PASS, v, n);
#elif RADIX > 1
    MR_UNROLL
    for (int r = 1; r < (SPAN > 1 ? RADIX : 0); r++) {
        const pair twiddle = load_twiddles(TWIDDLES + r * SPAN + (int)(n % SPAN));
        v[r] = times(v[r], twiddle.x, twiddle.y);
    }
    BUTTERFLY(v);
#endif
#if MAPS
    MR_UNROLL
    for (int r = 0; r < RADIX; r++)
        v[r] = mapped(MR_PASS, line, MIRRORS && r ? LENGTH - n : n + r * STRIDE, v[r]);
#endif
#if MIRRORS && !LAST
    join_spectrum(MR_PASS, v, n);
#elif MAPS
    BUTTERFLY(v);
#endif
}

MR_FUNCTION void STAGE(scatter)(MR_BUFFERS, MR_LOCAL cell *to, u32 item, int part, const number *v)
{
    const u32 line = LINE(item), n = ELEMENT(item), span = MAPS ? 1 : SPAN;
    MR_UNROLL
    for (int r = 0; r < RADIX; r++) {
#if MIRRORS
        if (r && (2 * n == LENGTH || (n == 0 && !LAST)))
            continue;
        if (LAST)
            deliver(MR_PASS, line, r ? LENGTH - n : n, v[r]);
        else
            to[place(line, r ? LENGTH - n : n, 0, GAPS_OUT)] = part_of(v[r], part);
#else
        if (LAST)
            deliver(MR_PASS, line, n + r * STRIDE, v[r]);
        else
            to[place(line, n / span * (span * RADIX) + n % span, r * span, GAPS_OUT)] =
                part_of(v[r], part);
#endif
    }
}

MR_FUNCTION void STAGE(hand_on)(MR_BUFFERS, MR_LOCAL cell *lines, int part, const number *held)
{
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++)
        if (OWN_ITEM < ITEMS)
            STAGE(scatter)(MR_PASS, lines, OWN_ITEM, part, held + turn * RADIX);
}

MR_FUNCTION void STAGE(take_over)(MR_BUFFERS, MR_LOCAL cell *lines, int part, number *held)
{
#if NUMBER > 0
    EARLIER(hand_on)(MR_PASS, lines, part, held);
    mr_barrier();
#endif
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++)
        if (OWN_ITEM < ITEMS)
            STAGE(gather)(MR_PASS, lines, OWN_ITEM, part, held + turn * RADIX);
}

MR_FUNCTION void STAGE(run)(MR_BUFFERS, MR_LOCAL cell *lines, number *held)
{
#if NUMBER > 1
    mr_barrier();
#endif
    STAGE(take_over)(MR_PASS, lines, 0, held);
#if NUMBER > 0 && PARTS == 2
    mr_barrier();
    STAGE(take_over)(MR_PASS, lines, 1, held);
#endif
    MR_UNROLL
    for (int turn = 0; turn < TURNS; turn++)
        if (OWN_ITEM < ITEMS)
            STAGE(compute)(MR_PASS, OWN_ITEM, held + turn * RADIX);
    if (LAST)
        STAGE(hand_on)(MR_PASS, lines, 0, held);
}

#undef STAGE
#undef EARLIER
#undef RADIX
#undef BUTTERFLY
#undef SPAN
#undef TWIDDLES
#undef MIRRORS
#undef MAPS
#undef ACROSS
#undef GAPS_IN
#undef GAPS_OUT
#undef NUMBER
#undef LAST
