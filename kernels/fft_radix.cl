/* A transform of a few elements in registers. A kernel has this text once for each size, after:
 *
 *   OWN(name), SIZE  a name of its own, and its length
 *   HEIGHT           1 for an odd prime. Else it sees a matrix, with butterflies DOWN and ALONG
 *   COPRIME          the matrix's sides share no factor, so it needs no twiddles (Good and Thomas)
 *   POWERS           0, 1, 2 ..., or for a prime the powers of a generator modulo SIZE (Rader)
 *   ROOTS            the real and imaginary parts of exp(-2 pi i k / SIZE), for each of those */
#define WIDTH (SIZE / HEIGHT)
#define HALF (SIZE / 2)

#if MR_CPU && SIZE > 13
#define EACH_IF_SMALL
MR_TABLE real OWN(roots)[2 * SIZE] = {ROOTS};
MR_TABLE int OWN(powers)[SIZE] = {POWERS};
#else
#define EACH_IF_SMALL MR_UNROLL
#endif

MR_FUNCTION void OWN(butterfly)(number *v)
{
#if MR_CPU && SIZE > 13
    __constant real *roots = OWN(roots);
    __constant int *powers = OWN(powers);
#else
    const real roots[2 * SIZE] = {ROOTS};
    const int powers[SIZE] = {POWERS};
#endif
#if HEIGHT == 1
    /* Outputs k and SIZE - k share their cosine terms, and their sine terms but for the sign. In
     * the generator's order, input n meets output k in root n + k. */
    const number first = v[0];
    number sums[HALF], differences[HALF];
    EACH_IF_SMALL
    for (int n = 0; n < HALF; n++) {
        sums[n] = plus(v[powers[n]], v[SIZE - powers[n]]);
        differences[n] = quarter_turn(minus(v[powers[n]], v[SIZE - powers[n]]));
        v[0] = plus(v[0], sums[n]);
    }
    /* Two outputs at a time give a CPU enough sums that do not wait for each other. */
    EACH_IF_SMALL
    for (int k = 0; k < HALF; k += 2) {
        number cosines[2], sines[2];
        MR_UNROLL
        for (int i = 0; i < 2; i++) {
            cosines[i] = scale_add(sums[0], roots[2 * (k + i)], first);
            sines[i] = scaled(differences[0], roots[2 * (k + i) + 1], 1);
        }
        EACH_IF_SMALL
        for (int n = 1; n < HALF; n++) {
            MR_UNROLL
            for (int i = 0; i < 2; i++) {
                cosines[i] = scale_add(sums[n], roots[2 * (n + k + i)], cosines[i]);
                sines[i] = scale_add(differences[n], roots[2 * (n + k + i) + 1], sines[i]);
            }
        }
        MR_UNROLL
        for (int i = 0; i < 2; i++) {
            if (k + i < HALF) {
                v[powers[k + i]] = minus(cosines[i], sines[i]);
                v[SIZE - powers[k + i]] = plus(cosines[i], sines[i]);
            }
        }
    }
#else
    number rows[HEIGHT][WIDTH];
    MR_UNROLL
    for (int x = 0; x < WIDTH; x++) {
        number column[HEIGHT];
        MR_UNROLL
        for (int y = 0; y < HEIGHT; y++)
            column[y] = v[(y * WIDTH + x * (COPRIME ? HEIGHT : 1)) % SIZE];
        DOWN(column);
        MR_UNROLL
        for (int y = 0; y < HEIGHT; y++) {
            const int power = COPRIME ? 0 : powers[x * y];
            rows[y][x] = power == 0 ? column[y]
                         : 4 * power == SIZE
                             ? quarter_turn(column[y])
                             : times(column[y], roots[2 * power], roots[2 * power + 1]);
        }
    }
    MR_UNROLL
    for (int y = 0; y < HEIGHT; y++)
        ALONG(rows[y]);
    MR_UNROLL
    for (int k = 0; k < SIZE; k++)
        v[k] = rows[k % HEIGHT][COPRIME ? k % WIDTH : k / HEIGHT];
#endif
}

#undef OWN
#undef SIZE
#undef HEIGHT
#undef WIDTH
#undef HALF
#undef DOWN
#undef ALONG
#undef COPRIME
#undef POWERS
#undef ROOTS
#undef EACH_IF_SMALL
