/* Jacobi's rotations of N by N matrices. With HERMITIAN they turn rows and columns until the matrix
 * is diagonal, for its eigenvalues. Otherwise they turn rows until those are orthogonal, for its
 * singular values and pseudo-inverse. Beside it, an identity matrix gathers the rotations.
 *
 * Rows meet as in a round-robin tournament, so the rotations of a round are independent. */
#define PAIRS (N / 2)
#define ROUNDS (N - 1 + N % 2)
#define MOST_SWEEPS 40
/* The table's last line. A cosine is kept less 1, since rounding it up would stretch the rows. */
#define NOTE(i) AT(N, i)
#define COSINE(pair) NOTE(pair)
#define SINE(pair) NOTE(PAIRS + (pair))
#define HAS_TURNED NOTE(N)

MR_FUNCTION int first_of(int round, int pair)
{
    return (round + pair + N % 2) % ROUNDS;
}

MR_FUNCTION int second_of(int round, int pair)
{
    return pair + N % 2 ? (round + ROUNDS - pair - N % 2) % ROUNDS : N - 1;
}

MR_FUNCTION element row_product(TABLE, int p, int q)
{
    element sum = from_real(0);
    ALL(j, 0, N)
        sum = sum + times(AT(p, j), conjugate(AT(q, j)));
    return sum;
}

#define MEETING(p, q) (HERMITIAN ? AT(p, q) : row_product(table, p, q))

MR_FUNCTION void choose_rotation(TABLE, int pair, int p, int q)
{
    const real upper = real_part(MEETING(p, p)), lower = real_part(MEETING(q, q));
    const element off = MEETING(p, q);
    const real least = EPSILON * EPSILON * (HERMITIAN ? 1 : EPSILON);
    const real bound = EPSILON * EPSILON * (HERMITIAN ? 0.25f : N);
    COSINE(pair) = from_real(0);
    SINE(pair) = from_real(0);
    if (square_of(off) > bound * fmax(fabs(upper * lower), least)) {
        const real gap = (lower - upper) / 2;
        const element tangent = off * (1 / (gap + copysign(sqrt(gap * gap + square_of(off)), gap)));
        const real secant = sqrt(1 + square_of(tangent));
        const real cosine = -square_of(tangent) / (secant * (1 + secant));
        COSINE(pair) = from_real(cosine);
        SINE(pair) = tangent + tangent * cosine;
        HAS_TURNED = from_real(1);
    }
}

MR_FUNCTION void turn(TABLE, int p, int q, real cosine, element sine)
{
    const element first = table[p], second = table[q];
    table[p] = first + (first * cosine - times(sine, second));
    table[q] = second + (second * cosine + times(conjugate(sine), first));
}

MR_FUNCTION void play_round(TABLE, int round)
{
    SHARE(pair, 0, PAIRS)
        choose_rotation(table, pair, first_of(round, pair), second_of(round, pair));
    together();
    SHARE_DOWN(pair, 0, PAIRS) {
        const int p = first_of(round, pair), q = second_of(round, pair);
        const element cosine = COSINE(pair), sine = SINE(pair);
        SHARE_ACROSS(j, 0, IN_REGISTERS || size_of(sine) > 0 ? 2 * N : 0)
            turn(table, p * WIDTH + j, q * WIDTH + j, real_part(cosine), sine);
    }
    together();
#if HERMITIAN
    SHARE_DOWN(pair, 0, PAIRS) {
        const int p = first_of(round, pair), q = second_of(round, pair);
        const element cosine = COSINE(pair), sine = conjugate(SINE(pair));
        SHARE_ACROSS(i, 0, IN_REGISTERS || size_of(sine) > 0 ? N : 0) {
            turn(table, i * WIDTH + p, i * WIDTH + q, real_part(cosine), sine);
            if (i == p || i == q)
                AT(i, p + q - i) = from_real(0);
        }
    }
    together();
#endif
}

/* Loads a matrix, divided by a power of two that keeps its squares in range, and gives that. One
 * that is not finite gives NaN, as do then all its results. */
MR_FUNCTION real load_scaled(MR_BUFFERS, TABLE, mr_index item)
{
    SHARE(at, 0, N * N) {
        const int i = at / N, j = at % N;
        const bool is_mirrored = HERMITIAN && j > i;
        const element given = widened(load_a(item, is_mirrored ? j : i, is_mirrored ? i : j));
        AT(i, j) = is_mirrored           ? conjugate(given)
                   : HERMITIAN && i == j ? from_real(real_part(given))
                                         : given;
    }
    together();
    SHARE(i, 0, N) {
        real most = 0;
        ALL(j, 0, N)
            most = PASTE(mr_max_, REAL)(most, size_of(AT(i, j)));
        NOTE(i) = from_real(most);
    }
    together();
    real most = TINY;
    ALL(i, 0, N)
        most = PASTE(mr_max_, REAL)(most, real_part(NOTE(i)));
    const real scale = sizeof(real) == 8 ? (real)mr_f64_from_bits(mr_bits_f64(most) >> 52 << 52)
                                         : mr_f32_from_bits(mr_bits_f32(most) >> 23 << 23);
    const real inverse = 1 / scale + (most - most);
    SHARE(at, 0, N * N) {
        AT(at / N, at % N) = AT(at / N, at % N) * inverse;
        AT(at / N, N + at % N) = from_real(at / N == at % N ? 1 + (most - most) : most - most);
    }
    return scale;
}

/* The place of note i among the rising notes. */
MR_FUNCTION int place_of(TABLE, int i)
{
    int place = 0;
    ALL(j, 0, N)
        place += j < i ? !(real_part(NOTE(j)) > real_part(NOTE(i)))
                       : real_part(NOTE(j)) < real_part(NOTE(i));
    return place;
}

#if HERMITIAN
MR_FUNCTION void store_results(MR_BUFFERS, TABLE, mr_index item, real scale)
{
    SHARE(i, 0, N)
        NOTE(i) = AT(i, i);
    together();
    SHARE(i, 0, N) {
        const int place = place_of(table, i);
        store_values(item, place, real_part(NOTE(i)) * scale);
        ALL(j, 0, N)
            store_vectors(item, j, place, conjugate(AT(i, N + j)));
    }
}
#else
/* Singular values up to CUTOFF times the largest count as zero, as do all after the first M. */
MR_FUNCTION void store_results(MR_BUFFERS, TABLE, mr_index item, real scale)
{
    SHARE(i, 0, N)
        NOTE(i) = from_real(sqrt(real_part(row_product(table, i, i))));
    together();
    real largest = 0;
    ALL(i, 0, N)
        largest = fmax(largest, real_part(NOTE(i)));
    SHARE(i, 0, N) {
        const int place = N - 1 - place_of(table, i);
        const real value = real_part(NOTE(i));
        NOTE(N + i) = from_real(place >= M || value <= CUTOFF * largest ? 0 : 1 / (value * value));
        store_values(item, place, value * scale);
    }
    together();
    int rank = 0;
    ALL(i, 0, N)
        rank += real_part(NOTE(N + i)) > 0;
    if (MEMBER == 0)
        store_rank(item, rank);
    SHARE(at, 0, N * N) {
        element sum = from_real(0);
        ALL(i, 0, N)
            sum = sum + times(conjugate(AT(i, at / N)), AT(i, N + at % N)) * real_part(NOTE(N + i));
        store_inverse(item, at / N, at % N, sum * (1 / scale));
    }
}
#endif

MR_FUNCTION bool work(MR_BUFFERS, TABLE, mr_index item)
{
    const real scale = load_scaled(MR_PASS, table, item);
    bool has_turned = true;
    for (int sweep = 0; has_turned && sweep < MOST_SWEEPS; sweep++) {
        if (MEMBER == 0)
            HAS_TURNED = from_real(0);
        together();
        ALL(round, 0, ROUNDS)
            play_round(table, round);
        has_turned = real_part(HAS_TURNED) != 0;
        together();
    }
    store_results(MR_PASS, table, item, scale);
    return !has_turned;
}
