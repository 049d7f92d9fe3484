/* Gaussian elimination with row pivoting, of N by N matrices. An item solves for COLUMNS of the K
 * right-hand sides, which stand beside the matrix. With none, it gives the determinant. */
#define CHUNKS (COLUMNS ? (K + COLUMNS - 1) / (COLUMNS + !COLUMNS) : 1)

/* Brings the best row up to row k, divided by its pivot to the right of that. Gives the pivot,
 * negated if rows have changed places. */
MR_FUNCTION element choose_row(TABLE, int k)
{
    int best = k;
    element pivot = AT(k, k);
    ALL(i, k + 1, N) {
        const bool is_better = size_of(AT(i, k)) > size_of(pivot);
        best = is_better ? i : best;
        pivot = is_better ? AT(i, k) : pivot;
    }
    const element inverse = reciprocal(pivot);
    together();
    SHARE(j, 0, N + COLUMNS) {
        element chosen = AT(k, j);
#if IN_REGISTERS
        ALL(i, k + 1, N) {
            const element other = AT(i, j);
            AT(i, j) = i == best ? AT(k, j) : other;
            chosen = i == best ? other : chosen;
        }
#else
        chosen = AT(best, j);
        AT(best, j) = AT(k, j);
#endif
        AT(k, j) = j > k ? times(chosen, inverse) : chosen;
    }
    together();
    return best == k ? pivot : -pivot;
}

/* Whether pivot k is no more than the rounding errors of what was subtracted to make it. Unlike a
 * comparison with the other pivots, this does not mind how rows and columns are scaled. */
MR_FUNCTION bool has_cancelled(TABLE, int k)
{
    real subtracted = 0;
    ALL(j, 0, k)
        subtracted += size_of(AT(k, j)) * size_of(AT(j, k));
    return size_of(AT(k, k)) - CANCELLED * subtracted <= 0;
}

MR_FUNCTION element shifted(element a, int by)
{
    return from_parts(ldexp(real_part(a), by), ldexp(imaginary_part(a), by));
}

/* False for a singular matrix. */
MR_FUNCTION bool eliminate(TABLE, element *determinant)
{
    bool is_singular = false;
    element product = from_real(1);
    int exponent = 0;
    ALL(k, 0, N) {
        product = times(product, choose_row(table, k));
        if (!COLUMNS && N > 4) { /* so that only the result can overflow */
            int more = 0;
            frexp(size_of(product), &more);
            product = shifted(product, -more);
            exponent += more;
        }
        is_singular |= has_cancelled(table, k);
        SHARE_DOWN(i, k + 1, N) {
            const element factor = AT(i, k);
            SHARE_ACROSS(j, k + 1, N + COLUMNS) {
                /* A rounding error that stood for a zero could later pass for a pivot. */
                const element rest = AT(i, j) - times(factor, AT(k, j));
                const bool is_noise = j < N && size_of(rest) < CANCELLED * size_of(AT(i, j));
                AT(i, j) = is_noise ? from_real(0) : rest;
            }
        }
        together();
    }
    *determinant = is_singular ? from_real(0) : N > 4 ? shifted(product, exponent) : product;
    return !is_singular;
}

MR_FUNCTION bool work(MR_BUFFERS, TABLE, mr_index item)
{
    const mr_index matrix = item / CHUNKS, left = item % CHUNKS * COLUMNS;
    SHARE(at, 0, N * N)
        AT(at / N, at % N) = widened(load_a(matrix, at / N, at % N));
    element determinant;
#if COLUMNS
    SHARE(at, 0, N * COLUMNS) {
        const mr_index column = left + at % COLUMNS;
        AT(at / COLUMNS, N + at % COLUMNS) =
            widened(load_b(matrix, at / COLUMNS, K % COLUMNS && column >= K ? K - 1 : column));
    }
    together();
    const bool is_regular = eliminate(table, &determinant);
    ALL(done, 1, N) {
        const int k = N - done;
        SHARE(at, 0, k * COLUMNS) {
            const int i = at / COLUMNS, j = N + at % COLUMNS;
            AT(i, j) = AT(i, j) - times(AT(i, k), AT(k, j));
        }
        together();
    }
    SHARE(at, 0, N * COLUMNS) {
        const element x =
            is_regular ? AT(at / COLUMNS, N + at % COLUMNS) : from_parts(MR_NAN, MR_NAN);
        if (K % COLUMNS == 0 || left + at % COLUMNS < K)
            store_x(matrix, at / COLUMNS, left + at % COLUMNS, narrowed(x));
    }
    return is_regular;
#else
    together();
    eliminate(table, &determinant);
    if (MEMBER == 0)
        store_x(matrix, narrowed(determinant));
    return true;
#endif
}
