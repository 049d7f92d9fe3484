/* The median of each window. Follows keys.cl and window.cl. */

#ifdef NETWORK
/* NETWORK gives the medians of NETWORK_ROWS by NETWORK_COLUMNS neighbouring windows. */
#define AT(layer, down, across) patch[layer][r + (down)][c + (across)]
#define MEDIAN(down, across) medians[r + (down)][c + (across)]
#ifdef MR_MIN_MAX_CRASH
/* Adding a zero that it cannot foresee keeps that compiler from making min and max of these again.
 * As macros, they would take its front end exponential time. */
#define IS_LESS(a, b) ((element_type)(a + get_work_dim() - 1) < b)
MR_FUNCTION element_type LESSER(element_type a, element_type b)
{
    return IS_LESS(a, b) ? a : b;
}

MR_FUNCTION element_type GREATER(element_type a, element_type b)
{
    return IS_LESS(a, b) ? b : a;
}
#else
#define LESSER min
#define GREATER max
#endif

MR_FUNCTION void load_patch(MR_BUFFERS, element_type patch[DEPTH][ROWS + HEIGHT - 1][LINE],
                            tile self)
{
    EACH
    for (int layer = 0; layer < DEPTH; layer++) {
        EACH
        for (int down = 0; down < ROWS + HEIGHT - 1; down++)
            load_line(MR_PASS, patch[layer][down], self, layer, down, 0);
    }
}

MR_FUNCTION void find_medians(MR_BUFFERS, tile self, element_type medians[ROWS][COLUMNS])
{
    element_type patch[DEPTH][ROWS + HEIGHT - 1][LINE];
    if (!MR_CPU && self.inside)
        load_patch(MR_PASS, patch, assuming(self, true));
    else
        load_patch(MR_PASS, patch, assuming(self, false));
    EACH
    for (int r = 0; r < ROWS; r += NETWORK_ROWS) {
        EACH
        for (int c = 0; c < COLUMNS; c += NETWORK_COLUMNS) {
            NETWORK
        }
    }
}
#else
/* Settles the bits from the top. A bit stays if at most half of the window lies below the guess. */
MR_FUNCTION void find_medians(MR_BUFFERS, tile self, element_type medians[ROWS][COLUMNS])
{
    EACH
    for (int r = 0; r < ROWS; r++) {
        EACH
        for (int c = 0; c < COLUMNS; c++)
            medians[r][c] = KEY_SIGN;
    }
    ROLLED
    for (element_type bit = KEY_SIGN; bit; bit >>= 1) {
        total_type below[ROWS][COLUMNS];
        sweep(MR_PASS, self, below, medians);
        EACH
        for (int r = 0; r < ROWS; r++) {
            EACH
            for (int c = 0; c < COLUMNS; c++)
                medians[r][c] ^= (below[r][c] > DEPTH * HEIGHT * WIDTH / 2 ? bit : 0) | bit >> 1;
        }
    }
}
#endif

MR_KERNEL
{
    const tile self = own_tile(MR_PASS);
    if (!self.exists)
        return;
    element_type medians[ROWS][COLUMNS];
    find_medians(MR_PASS, self, medians);
    store_tile(MR_PASS, self, medians);
}
