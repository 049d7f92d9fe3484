/* How the lines of a CPU's Fourier kernel lie in its cache. LANES lines make a bundle, whose
 * elements are vectors. A group has BUNDLES of them, from neighbouring places along INNER. */
#define GROUPS_ACROSS ((INNER + BUNDLES * LANES - 1) / (BUNDLES * LANES))
#define AHEAD 8 /* elements, by which columns are asked for before they are loaded */

MR_FUNCTION mr_index own_outer(MR_BUFFERS)
{
    return mr_group() / GROUPS_ACROSS;
}

MR_FUNCTION mr_index first_line(MR_BUFFERS)
{
    return mr_group() % GROUPS_ACROSS * (BUNDLES * LANES);
}

MR_FUNCTION int count_lines(MR_BUFFERS)
{
    const mr_index rest = INNER - first_line(MR_PASS);
    return rest < BUNDLES * LANES ? (int)rest : BUNDLES * LANES;
}

/* Where element k lies. A real line's spectrum has an element LENGTH too. */
MR_FUNCTION int position(MR_BUFFERS, int k, bool is_scrambled)
{
    return is_scrambled ? load_positions(k) : k;
}

/* These follow the shuffles of x86, which work within the halves of a vector. */
#if LANES == 8
#define LOAD_LANES(from) (lanes)(MR_LIST8(from))
#define LOAD_PAIRS(from) vload8(0, (real *)(from))
#define STORE_LANES(value, to) vstore8(value, 0, to)
#define LOW(a, b) (lanes)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5)
#define HIGH(a, b) (lanes)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7)
#else
#define LOAD_LANES(from) (lanes)(MR_LIST4(from))
#define LOAD_PAIRS(from) vload4(0, (real *)(from))
#define STORE_LANES(value, to) vstore4(value, 0, to)
#define LOW(a, b) (lanes)(a.s0, b.s0, a.s2, b.s2)
#define HIGH(a, b) (lanes)(a.s1, b.s1, a.s3, b.s3)
#endif

MR_FUNCTION void interleave(lanes *v)
{
    const lanes low = LOW(v[0], v[1]), high = HIGH(v[0], v[1]);
    v[0] = (lanes)(low.lo, high.lo);
    v[1] = (lanes)(low.hi, high.hi);
}

MR_FUNCTION void deinterleave(lanes *v)
{
    const lanes even = (lanes)(v[0].even, v[1].even);
    v[1] = (lanes)(v[0].odd, v[1].odd);
    v[0] = even;
}

MR_FUNCTION void transpose(lanes *v)
{
    lanes t[LANES];
    MR_UNROLL
    for (int i = 0; i < LANES; i += LANES / 2) {
#if LANES == 8
        const lanes a = LOW(v[i], v[i + 2]), b = LOW(v[i + 1], v[i + 3]);
        const lanes c = HIGH(v[i], v[i + 2]), d = HIGH(v[i + 1], v[i + 3]);
        t[i] = LOW(a, b);
        t[i + 1] = HIGH(a, b);
        t[i + 2] = LOW(c, d);
        t[i + 3] = HIGH(c, d);
#else
        t[i] = LOW(v[i], v[i + 1]);
        t[i + 1] = HIGH(v[i], v[i + 1]);
#endif
    }
    MR_UNROLL
    for (int i = 0; i < LANES / 2; i++) {
        v[i] = (lanes)(t[i].lo, t[i + LANES / 2].lo);
        v[i + LANES / 2] = (lanes)(t[i].hi, t[i + LANES / 2].hi);
    }
}
