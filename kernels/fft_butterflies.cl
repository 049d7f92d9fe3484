/* Complex arithmetic and the transforms of length 2 and 4, in registers.
 *
 * On a CPU a `number` holds the same element of LANES lines, so all arithmetic is on vectors. */
typedef REAL real;
typedef twiddles_type pair;

#if MR_CPU
typedef VECTOR lanes;
typedef struct {
    lanes x, y;
} number;
#define FUSED(a, b, c) ((a) * (b) + (c))
#else
typedef real lanes;
typedef pair number;
#define FUSED mr_fma
#endif

MR_FUNCTION number make(lanes x, lanes y)
{
    number z;
    z.x = x;
    z.y = y;
    return z;
}

MR_FUNCTION number plus(number a, number b)
{
    return make(a.x + b.x, a.y + b.y);
}

MR_FUNCTION number minus(number a, number b)
{
    return make(a.x - b.x, a.y - b.y);
}

/* a * (x + iy) */
MR_FUNCTION number times(number a, real x, real y)
{
    return make(FUSED(a.x, x, -(a.y * y)), FUSED(a.x, y, a.y * x));
}

/* a * x + b */
MR_FUNCTION number scale_add(number a, real x, number b)
{
    return make(FUSED(a.x, x, b.x), FUSED(a.y, x, b.y));
}

/* a * -i */
MR_FUNCTION number quarter_turn(number a)
{
    return make(a.y, -a.x);
}

/* An inverse transform is a forward one between two conjugations, for which `sign` is -1. */
MR_FUNCTION number scaled(number a, real scale, int sign)
{
    return make(a.x * scale, a.y * (scale * sign));
}

MR_FUNCTION void butterfly2(number *v)
{
    const number first = v[0];
    v[0] = plus(first, v[1]);
    v[1] = minus(first, v[1]);
}

MR_FUNCTION void butterfly4(number *v)
{
    const number even = plus(v[0], v[2]), odd = plus(v[1], v[3]);
    const number straight = minus(v[0], v[2]), turned = quarter_turn(minus(v[1], v[3]));
    v[0] = plus(even, odd);
    v[1] = plus(straight, turned);
    v[2] = minus(even, odd);
    v[3] = minus(straight, turned);
}

/* A real line is taken two samples to an element. These two go between elements k and LENGTH - k of
 * that shorter line's spectrum and of the real line's own. Parting doubles them. */
MR_FUNCTION void mix(number *v, real x, real y)
{
    const number mirror = scaled(v[1], 1, -1);
    const number sum = plus(v[0], mirror), turned = times(minus(v[0], mirror), x, y);
    v[0] = plus(sum, turned);
    v[1] = scaled(minus(sum, turned), 1, -1);
}

MR_FUNCTION void part_spectrum(MR_BUFFERS, number *v, int k)
{
    const pair root = load_twiddles(REAL_ROOTS + k);
    mix(v, root.y, -root.x);
}

MR_FUNCTION void join_spectrum(MR_BUFFERS, number *v, int k)
{
    const pair root = load_twiddles(REAL_ROOTS + k);
    if (k == 0)
        v[0].y = v[1].y = 0;
    mix(v, -root.y, root.x);
}
