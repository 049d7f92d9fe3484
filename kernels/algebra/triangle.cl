/* Reduces M equations in N unknowns to N for each of PARTS, with the same least squares solution.
 *
 * An item takes COLUMNS of the K right-hand sides. The table's first N lines are a triangle, into
 * which Householder's reflections absorb BLOCK rows at a time. Its diagonal stays real. */
#define CHUNKS ((K + COLUMNS - 1) / COLUMNS)

MR_FUNCTION void absorb(TABLE)
{
    ALL(k, 0, N) {
        real below = 0;
        ALL(i, N, N + BLOCK)
            below += square_of(AT(i, k));
        const real corner = real_part(AT(k, k));
        const real length = copysign(sqrt(corner * corner + below), corner);
        const real head = corner + length, weight = below < TINY ? 0 : 1 / (length * head);
        SHARE(j, k + 1, N + COLUMNS) {
            element along = AT(k, j) * head;
            ALL(i, N, N + BLOCK)
                along = along + times(conjugate(AT(i, k)), AT(i, j));
            along = along * weight;
            AT(k, j) = AT(k, j) - along * head;
            ALL(i, N, N + BLOCK)
                AT(i, j) = AT(i, j) - times(AT(i, k), along);
        }
        together();
        if (MEMBER == 0)
            AT(k, k) = from_real(below < TINY ? corner : -length);
    }
}

MR_FUNCTION bool work(MR_BUFFERS, TABLE, mr_index item)
{
    const mr_index left = item % CHUNKS * COLUMNS;
    const mr_index part = item / CHUNKS % PARTS, matrix = item / CHUNKS / PARTS;
    SHARE(at, 0, N * WIDTH)
        table[at] = from_real(0);
    for (mr_index top = part * BLOCK; top < M; top += PARTS * BLOCK) {
        SHARE(at, 0, BLOCK * (N + COLUMNS)) {
            const int i = at / (N + COLUMNS), j = at % (N + COLUMNS);
            const mr_index row = top + i < M ? top + i : M - 1, column = left + j - N;
            const a_type given =
                j < N ? load_a(matrix, row, j) : load_b(matrix, row, column < K ? column : K - 1);
            AT(N + i, j) = top + i < M ? widened(given) : from_real(0);
        }
        together();
        absorb(table);
    }
    together();
    SHARE(at, 0, N * (N + COLUMNS)) {
        const int i = at / (N + COLUMNS), j = at % (N + COLUMNS);
        if (j < N && left == 0)
            store_r(matrix, part * N + i, j, AT(i, j));
        if (j >= N && left + j - N < K)
            store_c(matrix, part * N + i, left + j - N, AT(i, j));
    }
    return true;
}
