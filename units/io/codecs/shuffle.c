/* Sorting the bytes or bits of elements by their significance, which makes them compress better. */
#include "units/io/codecs/codec.h"

enum { LANES = 16, MOST_ROWS = 8 };
typedef uint8_t row __attribute__((vector_size(LANES)));
typedef uint64_t row_of_words __attribute__((vector_size(LANES)));

#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (row){__VA_ARGS__})
#endif
/* With constant counts and no loops left, the rows stay in registers. */
#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

/* Each round turns the bits of a byte's place in the table left by one. So log2(count) rounds
 * transpose `count` rows, and four rounds transpose them back. */
INLINED void interleave(row *rows, size_t count, int rounds)
{
    UNROLLED for (int round = 0; round < rounds; round++)
    {
        row next[MOST_ROWS];
        UNROLLED for (size_t place = 0; place < count / 2; place++)
        {
            const row a = rows[place], b = rows[place + count / 2];
            next[2 * place] = PICK(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            next[2 * place + 1] =
                PICK(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED for (size_t place = 0; place < count; place++) rows[place] = next[place];
    }
}

/* In every lane, bit i of row k changes places with bit k of row i. */
INLINED void mirror_bits(row *rows)
{
    UNROLLED for (int step = 4; step > 0; step /= 2)
    {
        const uint64_t mask = UINT64_MAX / ((1U << step) + 1);
        UNROLLED for (int place = 0; place < MOST_ROWS; place++)
        {
            if (place & step)
                continue;
            const row_of_words low = (row_of_words)rows[place];
            const row_of_words moved = (low >> step ^ (row_of_words)rows[place + step]) & mask;
            rows[place + step] ^= (row)moved;
            rows[place] ^= (row)(moved << step);
        }
    }
}

/* Between LANES elements, and as many bytes of each plane. The planes are `stride` apart. */
INLINED void turn(uint8_t *to, const uint8_t *from, size_t stride, size_t width, bool of_bits,
                  bool undo)
{
    row rows[MOST_ROWS];
    UNROLLED for (size_t place = 0; place < width; place++)
        memcpy(&rows[place], from + place * (undo ? stride : LANES), LANES);
    if (of_bits && undo)
        mirror_bits(rows);
    interleave(rows, width, undo ? __builtin_ctzl(width) : 4);
    if (of_bits && !undo)
        mirror_bits(rows);
    UNROLLED for (size_t place = 0; place < width; place++)
        memcpy(to + place * (undo ? LANES : stride), &rows[place], LANES);
}

/* Gives how many elements it has done. */
INLINED size_t turn_most(uint8_t *to, const uint8_t *from, size_t count, size_t width, bool of_bits,
                         bool undo)
{
    const size_t most = count / LANES * LANES;
    for (size_t first = 0; undo && first < most; first += LANES)
        turn(to + first * width, from + first, count, width, of_bits, true);
    for (size_t first = 0; !undo && first < most; first += LANES)
        turn(to + first, from + first * width, count, width, of_bits, false);
    return most;
}

void shuffle_bytes(uint8_t *to, const uint8_t *from, size_t count, size_t width, bool undo)
{
    size_t done = 0;
    switch (width) {
    case 1: memcpy(to, from, done = count); break;
    case 2: done = turn_most(to, from, count, 2, false, undo); break;
    case 4: done = turn_most(to, from, count, 4, false, undo); break;
    case 8: done = turn_most(to, from, count, 8, false, undo); break;
    default: break;
    }
    for (size_t place = done; place < count; place++) {
        for (size_t byte = 0; byte < width; byte++) {
            const size_t in_element = place * width + byte, in_plane = byte * count + place;
            to[undo ? in_element : in_plane] = from[undo ? in_plane : in_element];
        }
    }
}

/* Between `groups` times 8 bytes, and a plane for each of their bits. */
static void turn_bits(uint8_t *to, const uint8_t *from, size_t groups, bool undo)
{
    for (size_t group = turn_most(to, from, groups, 8, true, undo); group < groups; group++) {
        for (size_t made = 0; made < 8; made++) {
            unsigned byte = 0;
            for (size_t bit = 0; bit < 8; bit++)
                byte |= (from[undo ? bit * groups + group : 8 * group + bit] >> made & 1U) << bit;
            to[undo ? 8 * group + made : made * groups + group] = (uint8_t)byte;
        }
    }
}

void shuffle_bits(uint8_t *to, const uint8_t *from, uint8_t *spare, size_t count, size_t width,
                  bool undo)
{
    if (!undo)
        shuffle_bytes(spare, from, count, width, false);
    for (size_t start = 0; start < count * width; start += count)
        turn_bits((undo ? spare : to) + start, (undo ? from : spare) + start, count / 8, undo);
    if (undo)
        shuffle_bytes(to, spare, count, width, true);
}
