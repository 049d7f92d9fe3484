/* What the matrix product's kernels share.
 *
 * They multiply BATCH pairs of an M by K and a K by N matrix. K is cut into PARTS spans of SPAN,
 * each with its own result. Both operands are handled alike, as a side with an outer axis (M or N)
 * and a depth (K), and each is loaded with its fastest axis last. */
typedef a_type element;

#define LEFT 0
#define RIGHT 1
#define OUTER(side) ((side) ? N : M)
#define ALONG_K(side) ((side) ? B_ALONG_K : A_ALONG_K)
#define WIDTH(side) ((side) ? B_WIDTH : A_WIDTH)
#define CEILING(count, size) (((count) + (size)-1) / (size))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

#if COMPLEX
#define ZERO MAKE(0, 0)
MR_FUNCTION element multiply_add(element a, element b, element sum)
{
    return MAKE(mr_fma(-a.y, b.y, mr_fma(a.x, b.x, sum.x)),
                mr_fma(a.y, b.x, mr_fma(a.x, b.y, sum.y)));
}
#else
#define ZERO ((element)0)
#define multiply_add mr_fma
#endif

/* Zero past the end of K. It goes where an element is used, so that no load waits on a branch. */
#define WITHIN_K(x, depth) (RAGGED_K && (depth) >= K ? ZERO : (x))

typedef struct {
    mr_index matrix, top, left;
} tile;

/* A GPU's groups go down a band of tiles before moving right, and so share operands in cache. */
MR_FUNCTION tile find_tile(mr_index group)
{
    const mr_index down = CEILING(M, ROWS), across = CEILING(N, COLUMNS), most = 8;
    const mr_index place = group % (down * across);
    const mr_index band = place / (most * across), in_band = place % (most * across);
    const mr_index height = LESSER(down - band * most, most);
    const tile found = {group / (down * across), (band * most + in_band % height) * ROWS,
                        in_band / height * COLUMNS};
    return found;
}

#if A_WIDTH
/* WIDTH(side) neighbours along the side's fastest axis. Past an end they repeat the last. The sums
 * for places past the outer axis are never stored. */
MR_FUNCTION void fetch(MR_BUFFERS, int side, element *to, mr_index batch, mr_index outer,
                       mr_index depth)
{
    if (RAGGED_K)
        depth = LESSER(depth, K - (ALONG_K(side) ? WIDTH(side) : 1));
    outer = LESSER(outer, OUTER(side) - (ALONG_K(side) ? 1 : WIDTH(side)));
    const mr_index slow = ALONG_K(side) ? outer : depth, fast = ALONG_K(side) ? depth : outer;
    if (side == LEFT)
        load_a_wide(to, batch, slow, fast);
    else
        load_b_wide(to, batch, slow, fast);
}
#endif
