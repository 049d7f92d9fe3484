/* Complex arithmetic and the transforms of length 2, 4, 8 and 16, in registers.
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

MR_FUNCTION void butterfly2(number *v)
{
    const number first = v[0];
    v[0] = plus(first, v[1]);
    v[1] = minus(first, v[1]);
}

MR_FUNCTION void four(number a, number b, number c, number d, number *out, int step)
{
    const number even = plus(a, c), odd = plus(b, d);
    const number straight = minus(a, c), turned = quarter_turn(minus(b, d));
    out[0] = plus(even, odd);
    out[step] = plus(straight, turned);
    out[2 * step] = minus(even, odd);
    out[3 * step] = minus(straight, turned);
}

MR_FUNCTION void butterfly4(number *v)
{
    four(v[0], v[1], v[2], v[3], v, 1);
}

MR_FUNCTION void butterfly8(number *v)
{
    number even[4], odd[4];
    four(v[0], v[2], v[4], v[6], even, 1);
    four(v[1], v[3], v[5], v[7], odd, 1);
    odd[1] = times(odd[1], COS_45, -COS_45);
    odd[2] = quarter_turn(odd[2]);
    odd[3] = times(odd[3], -COS_45, -COS_45);
    MR_UNROLL
    for (int k = 0; k < 4; k++) {
        v[k] = plus(even[k], odd[k]);
        v[k + 4] = minus(even[k], odd[k]);
    }
}

MR_FUNCTION void butterfly16(number *v)
{
    number t[16];
    MR_UNROLL
    for (int n = 0; n < 4; n++)
        four(v[n], v[n + 4], v[n + 8], v[n + 12], t + 4 * n, 1);
    t[5] = times(t[5], COS_22, -SIN_22);
    t[6] = times(t[6], COS_45, -COS_45);
    t[7] = times(t[7], SIN_22, -COS_22);
    t[9] = times(t[9], COS_45, -COS_45);
    t[10] = quarter_turn(t[10]);
    t[11] = times(t[11], -COS_45, -COS_45);
    t[13] = times(t[13], SIN_22, -COS_22);
    t[14] = times(t[14], -COS_45, -COS_45);
    t[15] = times(t[15], -COS_22, SIN_22);
    MR_UNROLL
    for (int k = 0; k < 4; k++)
        four(t[k], t[k + 4], t[k + 8], t[k + 12], v + k, 4);
}
