/* How the lines of a GPU's Fourier kernel enter it, lie in shared memory, are mapped, and leave.
 *
 * Arrays are [outer, length, INNER], or [outer, length] if INNER is 1, and a line is one (outer,
 * inner). Where an array is real, two neighbours make one complex element. */
#define ALL_LINES (in_extent0 * INNER)
#if INNER == 1
#define AT(line, n) line, n
#else
#define AT(line, n) (line) / INNER, n, (line) % INNER
#endif

MR_FUNCTION mr_index own_line(int line)
{
    return mr_group() * LINES + line;
}

MR_FUNCTION bool is_spare(MR_BUFFERS, int line)
{
    return INNER % LINES != 0 && own_line(line) >= ALL_LINES;
}

/* A group past the last line repeats that line, and stores nothing. */
MR_FUNCTION mr_index line_to_load(MR_BUFFERS, int line)
{
    return is_spare(MR_PASS, line) ? ALL_LINES - 1 : own_line(line);
}

/* Whether an array has element n, which is one of `all`. */
#define HAS(array, n, all) (array##_extent1 >= (all) || (n) < array##_extent1)
#define COMPLEX_LENGTH (LENGTH + IS_REAL)

MR_FUNCTION number fetch(MR_BUFFERS, int line, int n)
{
    const mr_index at = line_to_load(MR_PASS, line);
#if REAL_IN
    real two[2] = {0, 0};
#if INNER == 1 && in_extent1 % 2 == 0
    if (HAS(in, 2 * n, 2 * LENGTH))
        load_in_wide(two, at, 2 * n);
#else
    MR_UNROLL
    for (int i = 0; i < 2; i++)
        if (HAS(in, 2 * n + i, 2 * LENGTH))
            two[i] = load_in(AT(at, 2 * n + i));
#endif
    return make(two[0], two[1]);
#else
    return HAS(in, n, COMPLEX_LENGTH) ? scaled(load_in(AT(at, n)), 1, IN_SIGN) : make(0, 0);
#endif
}

MR_FUNCTION void deliver(MR_BUFFERS, int line, int n, number z)
{
    if (is_spare(MR_PASS, line))
        return;
    const mr_index at = own_line(line);
    z = scaled(z, OUT_SCALE, OUT_SIGN);
#if REAL_OUT
    real two[2] = {z.x, z.y};
#if INNER == 1 && out_extent1 % 2 == 0
    if (HAS(out, 2 * n, 2 * LENGTH))
        store_out_wide(at, 2 * n, two);
#else
    MR_UNROLL
    for (int i = 0; i < 2; i++)
        if (HAS(out, 2 * n + i, 2 * LENGTH))
            store_out(AT(at, 2 * n + i), two[i]);
#endif
#else
    if (HAS(out, n, COMPLEX_LENGTH))
        store_out(AT(at, n), z);
    if (IS_REAL && out_extent1 > LENGTH + 1 && n > 0 && n < LENGTH && 2 * LENGTH - n < out_extent1)
        store_out(AT(at, 2 * LENGTH - n), make(z.x, -z.y));
#endif
}

#if HAS_MIDDLE
/* What the second transform starts from, where the first one gave `z`. */
MR_FUNCTION number mapped(MR_BUFFERS, int line, int n, number z)
{
    const mr_index at = line_to_load(MR_PASS, line);
    z = scaled(z, MIDDLE_SCALE, MIDDLE_SIGN);
#if REAL_MIDDLE
    const real given[2] = {z.x, z.y};
    real two[2] = {0, 0};
#if INNER == 1 && middle_extent1 % 2 == 0
    if (HAS(middle, 2 * n, 2 * LENGTH))
        load_middle_wide(two, at, 2 * n, given);
#else
    MR_UNROLL
    for (int i = 0; i < 2; i++)
        if (HAS(middle, 2 * n + i, 2 * LENGTH))
            two[i] = load_middle(AT(at, 2 * n + i), given[i]);
#endif
    return make(two[0], two[1]);
#else
    return HAS(middle, n, COMPLEX_LENGTH) ? scaled(load_middle(AT(at, n), z), 1, MAPPED_SIGN)
                                          : make(0, 0);
#endif
}
#endif

/* Where element n + offset lies. A gap after every BANKS elements keeps strided writes in different
 * banks. The offset is a constant, and where it can it stays one. */
MR_FUNCTION u32 place(u32 line, u32 n, u32 offset, bool has_gaps)
{
    const u32 gaps = !has_gaps             ? 0
                     : offset % BANKS == 0 ? n / BANKS + offset / BANKS
                                           : (n + offset) / BANKS;
    return line * PITCH + n + offset + gaps;
}

/* With two PARTS, the real parts pass through shared memory first, and then the imaginary ones. So
 * twice as many elements fit. */
#if PARTS == 2
typedef real cell;
#else
typedef number cell;
#endif

MR_FUNCTION cell part_of(number z, int part)
{
#if PARTS == 2
    return part ? z.y : z.x;
#else
    return z;
#endif
}

MR_FUNCTION void set_part(number *z, int part, cell value)
{
#if PARTS == 2
    if (part)
        z->y = value;
    else
        z->x = value;
#else
    *z = value;
#endif
}
