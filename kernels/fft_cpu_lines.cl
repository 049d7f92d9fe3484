/* Moves a group's lines between an array and the cache of a CPU. A kernel has this text for its
 * input, for the map between two transforms, and for its output, after these:
 *
 *   MOVE(name)    a name of its own
 *   TAKES, GIVES  it takes elements from the cache, and it gives the cache elements
 *   MOVE_ONE, MOVE_WIDE  (element or elements, index, index, index): the load, map or store
 *   EXTENT        the array's elements in a line, each of WORDS reals
 *   ACROSS        the array is [outer, EXTENT, INNER], and not [outer, INNER, EXTENT]
 *   SCRAMBLED     see position()
 *   SCALE, TAKEN_SIGN, GIVEN_SIGN  see scaled() */
#if WORDS == 1
#define ELEMENT real
#else
#define ELEMENT pair
#endif

/* Word `word` of a line, for LANES lines. */
MR_FUNCTION lanes MOVE(take)(MR_BUFFERS, MR_LOCAL const number *line, int n, int word)
{
    const bool is_mirrored = WORDS == 2 && EXTENT > LENGTH + 1 && n > LENGTH;
    const int k = WORDS == 1 ? n / 2 : is_mirrored ? 2 * LENGTH - n : n;
    const int part = WORDS == 1 ? n % 2 : word;
    const real scale = !word ? SCALE : is_mirrored ? -TAKEN_SIGN * SCALE : TAKEN_SIGN * SCALE;
    return ((MR_LOCAL const lanes *)(line + position(MR_PASS, k, SCRAMBLED)))[part] * scale;
}

MR_FUNCTION void MOVE(give)(MR_BUFFERS, MR_LOCAL number *line, int n, int word, lanes value)
{
    MR_LOCAL number *cell = line + position(MR_PASS, WORDS == 1 ? n / 2 : n, SCRAMBLED);
    ((MR_LOCAL lanes *)cell)[WORDS == 1 ? n % 2 : word] = word ? value * GIVEN_SIGN : value;
}

/* Element n of the `count` lines from `first` on, one at a time. */
MR_FUNCTION void MOVE(singly)(MR_BUFFERS, MR_LOCAL number *line, mr_index outer, mr_index first,
                              int count, int n)
{
    real words[2][LANES] = {{0}};
    for (int word = 0; TAKES && word < WORDS; word++)
        STORE_LANES(MOVE(take)(MR_PASS, line, n, word), words[word]);
    for (int lane = 0; lane < count; lane++) {
#if WORDS == 1
        real element = words[0][lane];
#else
        pair element = (pair)(words[0][lane], words[1][lane]);
#endif
        MOVE_ONE(element, outer, ACROSS ? n : first + lane, ACROSS ? first + lane : n);
        words[0][lane] = ((pair)(element)).x;
        words[1][lane] = ((pair)(element)).y;
    }
    for (int word = 0; GIVES && word < WORDS; word++)
        MOVE(give)(MR_PASS, line, n, word, LOAD_LANES(words[word]));
}

/* LANES neighbours in the array, which fill WORDS vectors. */
MR_FUNCTION void MOVE(run)(MR_BUFFERS, lanes *low, lanes *high, mr_index i, mr_index j, mr_index k)
{
    ELEMENT elements[LANES];
    if (TAKES) {
        STORE_LANES(*low, (real *)elements);
        if (WORDS == 2)
            STORE_LANES(*high, (real *)(elements + LANES / 2));
    }
    MOVE_WIDE(elements, i, j, k);
    if (GIVES) {
        *low = WORDS == 2 ? LOAD_PAIRS(elements) : LOAD_LANES((real *)elements);
        if (WORDS == 2)
            *high = LOAD_PAIRS(elements + LANES / 2);
    }
}

#if ACROSS
/* Element n of LANES lines. */
MR_FUNCTION void MOVE(block)(MR_BUFFERS, MR_LOCAL number *line, mr_index outer, mr_index first,
                             int n)
{
    lanes v[2] = {0, 0};
    MR_UNROLL
    for (int word = 0; word < TAKES * WORDS; word++)
        v[word] = MOVE(take)(MR_PASS, line, n, word);
    if (TAKES && WORDS == 2)
        interleave(v);
    MOVE(run)(MR_PASS, v, v + 1, outer, n, first);
    if (GIVES && WORDS == 2)
        deinterleave(v);
    MR_UNROLL
    for (int word = 0; word < GIVES * WORDS; word++)
        MOVE(give)(MR_PASS, line, n, word, v[word]);
}
#else
/* LANES elements from n on, of `count` lines. */
MR_FUNCTION void MOVE(block)(MR_BUFFERS, MR_LOCAL number *line, mr_index outer, mr_index first,
                             int count, int n)
{
    lanes v[2 * LANES];
    MR_UNROLL
    for (int i = 0; i < TAKES * WORDS * LANES; i++)
        v[i] = MOVE(take)(MR_PASS, line, n + i / WORDS, i % WORDS);
    MR_UNROLL
    for (int word = 0; word < TAKES * WORDS; word++)
        transpose(v + word * LANES);
    for (int lane = 0; lane < count; lane++)
        MOVE(run)(MR_PASS, v + lane, v + LANES + lane, outer, first + lane, n);
    for (int lane = count; !TAKES && lane < LANES; lane++)
        v[lane] = v[LANES + lane] = 0;
    MR_UNROLL
    for (int word = 0; word < GIVES * WORDS; word++)
        transpose(v + word * LANES);
    MR_UNROLL
    for (int i = 0; i < GIVES * WORDS * LANES; i++)
        MOVE(give)(MR_PASS, line, n + i / WORDS, i % WORDS, v[i]);
}
#endif

MR_FUNCTION void MOVE(lines)(MR_BUFFERS, MR_LOCAL number *lines)
{
    const mr_index outer = own_outer(MR_PASS);
    const mr_index first = first_line(MR_PASS);
    const int count = count_lines(MR_PASS);
#if ACROSS
    for (int n = 0; n < EXTENT; n++) {
        for (int at = 0; at < count; at += LANES) {
            MR_LOCAL number *line = lines + at / LANES * PITCH;
#if !TAKES && in_has_address
            /* The CPU does not foresee loads that are so far apart. */
            if (at + LANES <= count && n + AHEAD < EXTENT)
                MR_PREFETCH(address_in(outer, n + AHEAD, first + at));
#endif
            if (at + LANES <= count)
                MOVE(block)(MR_PASS, line, outer, first + at, n);
            else
                MOVE(singly)(MR_PASS, line, outer, first + at, count - at, n);
        }
    }
#endif
    for (int at = 0; at < count; at += LANES) {
        MR_LOCAL number *line = lines + at / LANES * PITCH;
#if !ACROSS
        for (int n = 0; n + LANES <= EXTENT; n += LANES)
            MOVE(block)(MR_PASS, line, outer, first + at, min(count - at, LANES), n);
#if EXTENT % LANES
        for (int n = EXTENT / LANES * LANES; n < EXTENT; n++)
            MOVE(singly)(MR_PASS, line, outer, first + at, min(count - at, LANES), n);
#endif
#endif
        for (int n = EXTENT; GIVES && n < (WORDS == 1 ? 2 * LENGTH : LENGTH + IS_REAL); n++)
            for (int word = 0; word < WORDS; word++)
                MOVE(give)(MR_PASS, line, n, word, 0);
    }
}

#undef MOVE
#undef TAKES
#undef GIVES
#undef MOVE_ONE
#undef MOVE_WIDE
#undef EXTENT
#undef WORDS
#undef ELEMENT
#undef ACROSS
#undef SCRAMBLED
#undef SCALE
#undef TAKEN_SIGN
#undef GIVEN_SIGN
