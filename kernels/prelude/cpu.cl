/* A CPU's commonest maths functions, which replace the driver's. Most have no branches, so loops
 * that call them vectorise, and they are within 3 units in the last place. Each is written once for
 * scalars and vectors, whose comparisons and choices look alike. */
#define MR_CPU_FUNCTION static inline __attribute__((overloadable, always_inline))

/* A loop that stays as it is, and one that becomes straight vector code.
 * Unrolling would come first, and often leave the lanes scalar. */
#define MR_PRAGMA(text) _Pragma(#text)
#define MR_ROLLED MR_PRAGMA(clang loop unroll(disable) vectorize(disable))
#define MR_VECTOR_LOOP(name, count)                                                                \
    MR_PRAGMA(clang loop unroll(disable) vectorize_width(count) interleave_count(1))               \
    for (int name = 0; name < count; name++)

/* A private array's first elements, for a vector. PoCL's vload takes them in pairs, and the code
 * that computes them is then vectorised no wider. */
#define MR_LIST2(array) (array)[0], (array)[1]
#define MR_LIST4(array) MR_LIST2(array), MR_LIST2((array) + 2)
#define MR_LIST8(array) MR_LIST4(array), MR_LIST4((array) + 4)
#define MR_LIST16(array) MR_LIST8(array), MR_LIST8((array) + 8)

/* Places that are looked up are mostly a run, or beyond an edge all the same. */
#define MR_GATHER(to, buffer, places, count)                                                       \
    mr_index mr_gaps = 0, mr_steps = 0;                                                            \
    MR_EACH(part, count) mr_gaps |= ((places)[part] - part) ^ (places)[0];                         \
    MR_EACH(part, count) mr_steps |= (places)[part] ^ (places)[0];                                 \
    if (mr_gaps == 0) {                                                                            \
        MR_EACH(part, count)(to)[part] = ((buffer) + (places)[0])[part];                           \
    } else if (mr_steps == 0) {                                                                    \
        MR_EACH(part, count)(to)[part] = (buffer)[(places)[0]];                                    \
    } else {                                                                                       \
        MR_EACH(part, count)(to)[part] = (buffer)[(places)[part]];                                 \
    }

/* PoCL builds mul_hi() from products of 16 bits. */
#undef mr_multiply_high
#define mr_multiply_high(a, b) ((u32)((u64)(u32)(a) * (u32)(b) >> 32))

/* PoCL ignores OpenCL's own prefetch(). */
#if defined(__x86_64__) || defined(__aarch64__)
#define MR_PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define MR_PREFETCH(address)
#endif

/* The bits of a fraction, and the exponent's bias. Adding ROUNDER leaves the nearest
 * integer in the low bits. The HIGH parts of logarithms are so short that their products with an
 * exponent are exact. */
#define MR_FRACTION_float 23
#define MR_BIAS_float 127u
#define MR_ROUNDER_float 0x1.8p23f
#define MR_NORMAL_float 0x1p-126f
#define MR_FRACTION_double 52
#define MR_BIAS_double 1023ul
#define MR_ROUNDER_double 0x1.8p52
#define MR_NORMAL_double 0x1p-1022
#define MR_NUMBER_float(digits) digits##f
#define MR_NUMBER_double(digits) digits
#define MR_LN2_HIGH 0x1.62ep-1f
#define MR_LN2_LOW(real) MR_NUMBER_##real(3.194618494530941723212e-5)
#define MR_LOG10_2_HIGH 0x1.344p-2f
#define MR_LOG10_2_LOW(real) MR_NUMBER_##real(4.605038981195213738895e-6)
#define MR_LOG2_E(real) MR_NUMBER_##real(1.442695040888963407360)
#define MR_LOG10_E(real) MR_NUMBER_##real(0.434294481903251827651)

/* Taylor's series of (exp(r) - 1 - r) / r^2, and of 2 (atanh(s) / s - 1) / z for z = s^2. */
#define MR_EXP_SERIES_float(r)                                                                     \
    (1.f / 2 +                                                                                     \
     r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040))))))
#define MR_EXP_TAIL(r)                                                                             \
    (1. / 40320 +                                                                                  \
     r * (1. / 362880 + r * (1. / 3628800 +                                                        \
                             r * (1. / 39916800 + r * (1. / 479001600 + r * (1. / 6227020800))))))
#define MR_EXP_SERIES_double(r)                                                                    \
    (1. / 2 + r * (1. / 6 + r * (1. / 24 + r * (1. / 120 + r * (1. / 720 + r * (1. / 5040))))) +   \
     (r * r * r) * (r * r * r) * MR_EXP_TAIL(r))
#define MR_LOG_SERIES_float(z) (2.f / 3 + z * (2.f / 5 + z * (2.f / 7 + z * (2.f / 9))))
#define MR_LOG_TAIL(z) (2. / 11 + z * (2. / 13 + z * (2. / 15 + z * (2. / 17 + z * (2. / 19)))))
#define MR_LOG_SERIES_double(z)                                                                    \
    (2. / 3 + z * (2. / 5 + z * (2. / 7 + z * (2. / 9))) + (z * z) * (z * z) * MR_LOG_TAIL(z))

/* These give back a NaN in `x`. */
#define MR_AT_MOST(x, most) ((x) > (most) ? (most) : (x))
#define MR_AT_LEAST(x, least) ((x) < (least) ? (least) : (x))

/* `reals` holds one or more of `real`, and `words` their bits. */
#define MR_EXPONENTIALS(real, reals, words)                                                        \
    /* Gives q, and k in the low bits of `power`, such that exp(x) = 2^k (1 + q). */               \
    MR_CPU_FUNCTION reals mr_exp_parts(reals x, words *power)                                      \
    {                                                                                              \
        const reals rounded = x * MR_LOG2_E(real) + MR_ROUNDER_##real;                             \
        const reals k = rounded - MR_ROUNDER_##real;                                               \
        const reals r = (x - k * (real)MR_LN2_HIGH) - k * MR_LN2_LOW(real);                        \
        *power = as_##words(rounded);                                                              \
        return r + r * r * MR_EXP_SERIES_##real(r);                                                \
    }                                                                                              \
    /* 2^k comes in two halves, since it may itself be out of range. */                            \
    MR_CPU_FUNCTION reals mr_exp(reals x)                                                          \
    {                                                                                              \
        const reals far = (reals)(sizeof(real) == 4 ? 128 : 1024);                                 \
        const words one = (words)(MR_BIAS_##real << MR_FRACTION_##real);                           \
        words k;                                                                                   \
        x = MR_AT_MOST(x, far);                                                                    \
        const reals q = mr_exp_parts(MR_AT_LEAST(x, -far), &k);                                    \
        const words lesser = k >> 1 << MR_FRACTION_##real;                                         \
        const reals scale = as_##reals(lesser + one);                                              \
        return (q * scale + scale) * as_##reals((k << MR_FRACTION_##real) - lesser + one);         \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_tanh(reals x)                                                         \
    {                                                                                              \
        const reals twice = (real)2 * fabs(x);                                                     \
        words k;                                                                                   \
        const reals q = mr_exp_parts(MR_AT_MOST(twice, (reals)40), &k);                            \
        const reals scale = as_##reals((k + MR_BIAS_##real) << MR_FRACTION_##real);                \
        const reals growth = q * scale + (scale - (real)1);                                        \
        return copysign(growth / (growth + (real)2), x);                                           \
    }

#define MR_LOGARITHMS(real, reals, words)                                                          \
    /* Gives log(m) and e, such that x = 2^e m with m near 1. */                                   \
    MR_CPU_FUNCTION reals mr_log_parts(reals x, reals *e)                                          \
    {                                                                                              \
        const words least = as_##words((reals)(real)0.70710677f);                                  \
        const words bits = as_##words(x < MR_NORMAL_##real ? x * (real)0x1p60f : x);               \
        const words power = (bits + (as_##words((reals)1) - least)) >> MR_FRACTION_##real;         \
        const reals f =                                                                            \
            as_##reals(bits - ((power - MR_BIAS_##real) << MR_FRACTION_##real)) - (real)1;         \
        const reals s = f / (f + (real)2), z = s * s;                                              \
        *e = as_##reals(power | as_##words((reals)MR_ROUNDER_##real)) -                            \
             (x < MR_NORMAL_##real ? (reals)(MR_ROUNDER_##real + MR_BIAS_##real + 60)              \
                                   : (reals)(MR_ROUNDER_##real + MR_BIAS_##real));                 \
        const reals other = x == (real)0 ? (reals)-INFINITY : x < (real)0 ? (reals)NAN : x;        \
        return (x > (real)0) & (x < (real)INFINITY) ? f - s * (f - z * MR_LOG_SERIES_##real(z))    \
                                                    : other;                                       \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_log(reals x)                                                          \
    {                                                                                              \
        reals e;                                                                                   \
        const reals rest = mr_log_parts(x, &e);                                                    \
        return e * (real)MR_LN2_HIGH + (e * MR_LN2_LOW(real) + rest);                              \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_log2(reals x)                                                         \
    {                                                                                              \
        reals e;                                                                                   \
        const reals rest = mr_log_parts(x, &e);                                                    \
        return rest * MR_LOG2_E(real) + e;                                                         \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_log10(reals x)                                                        \
    {                                                                                              \
        reals e;                                                                                   \
        const reals rest = mr_log_parts(x, &e);                                                    \
        return e * (real)MR_LOG10_2_HIGH + (e * MR_LOG10_2_LOW(real) + rest * MR_LOG10_E(real));   \
    }

/* Scaling keeps the squares in range. It goes by the top three bits of the larger exponent, to the
 * middle of what they cover, so the scale and its inverse are both normal. */
#define MR_HYPOT(real, word, reals, words)                                                         \
    MR_CPU_FUNCTION reals mr_hypot(reals x, reals y)                                               \
    {                                                                                              \
        const word middle = (word)1 << (8 * sizeof(word) - 5);                                     \
        const reals p = as_##reals(as_##words(x) & 14 * middle),                                   \
                    q = as_##reals(as_##words(y) & 14 * middle);                                   \
        const words scale = as_##words(p > q ? p : q) | middle;                                    \
        const reals inverse = as_##reals((2 * MR_BIAS_##real << MR_FRACTION_##real) - scale);      \
        const reals a = x * inverse, b = y * inverse;                                              \
        return (fabs(x) == (real)INFINITY) | (fabs(y) == (real)INFINITY)                           \
                   ? (reals)INFINITY                                                               \
                   : sqrt(a * a + b * b) * as_##reals(scale);                                      \
    }

/* Doubles have the digits that the product of a logarithm and an exponent needs. */
#define MR_POWER(lanes)                                                                            \
    MR_CPU_FUNCTION float##lanes mr_pow(float##lanes x, float##lanes y)                            \
    {                                                                                              \
        const float##lanes size = fabs(x);                                                         \
        const double##lanes product =                                                              \
            convert_double##lanes(y) * mr_log(convert_double##lanes(size));                        \
        float##lanes power = convert_float##lanes(mr_exp(product));                                \
        power = (size == 1.0f) | (y == 0.0f) ? (float##lanes)1 : power;                            \
        const float##lanes broken = (x < 0.0f) & (size < INFINITY) ? (float##lanes)NAN : power;    \
        return trunc(y) != y ? broken : trunc(y * 0.5f) == y * 0.5f ? power : copysign(power, x);  \
    }

/* In doubles, an angle below 2^24 loses its quarter turns exactly enough. The first part of 2 / pi
 * is so short that its product is exact. Larger angles are rare, and are left to the driver. */
#define MR_SINE(lanes, any, own, far, drivers, quarters)                                           \
    static __attribute__((overloadable, noinline)) float##lanes far(float##lanes x)                \
    {                                                                                              \
        return drivers(x);                                                                         \
    }                                                                                              \
    MR_CPU_FUNCTION float##lanes own(float##lanes x)                                               \
    {                                                                                              \
        const float##lanes usual = mr_turned_sine(x, quarters);                                    \
        const int##lanes is_far = fabs(x) > 0x1p24f;                                               \
        return any(is_far) ? (is_far ? far(x) : usual) : usual;                                    \
    }
#define MR_SINES(lanes, any)                                                                       \
    MR_CPU_FUNCTION float##lanes mr_turned_sine(float##lanes x, uint quarters)                     \
    {                                                                                              \
        const double##lanes angle = convert_double##lanes(x),                                      \
                            turns = angle * 0x1.45f306d000000p-1;                                  \
        const double##lanes rounded = turns + MR_ROUNDER_double;                                   \
        const double##lanes rest =                                                                 \
            turns - (rounded - MR_ROUNDER_double) + angle * 0x1.9391054a7f09dp-30;                 \
        const float##lanes r = convert_float##lanes(rest * M_PI_2), z = r * r;                     \
        const uint##lanes k = convert_uint##lanes(as_ulong##lanes(rounded)) + quarters;            \
        const float##lanes odd =                                                                   \
            r * (1 - z * (1.f / 6 - z * (1.f / 120 - z * (1.f / 5040 - z * (1.f / 362880)))));     \
        const float##lanes even =                                                                  \
            1 - z * (0.5f -                                                                        \
                     z * (1.f / 24 - z * (1.f / 720 - z * (1.f / 40320 - z * (1.f / 3628800)))));  \
        return as_float##lanes(as_uint##lanes((k & 1) != 0 ? even : odd) ^ (k & 2) << 30);         \
    }                                                                                              \
    MR_SINE(lanes, any, mr_sin, mr_far_sin, sin, 0)                                                \
    MR_SINE(lanes, any, mr_cos, mr_far_cos, cos, 1)

/* Generated code calls them on scalars and on 16 lanes. Other widths keep the driver's, since every
 * kernel would take longer to compile. */
#define MR_MATHS(real, word)                                                                       \
    MR_EXPONENTIALS(real, real, word)                                                              \
    MR_EXPONENTIALS(real, real##16, word##16)                                                      \
    MR_LOGARITHMS(real, real, word)                                                                \
    MR_LOGARITHMS(real, real##16, word##16)                                                        \
    MR_HYPOT(real, word, real, word)                                                               \
    MR_HYPOT(real, word, real##16, word##16)

#define MR_DRIVERS_COMMON(reals)                                                                   \
    MR_CPU_FUNCTION reals mr_exp(reals x)                                                          \
    {                                                                                              \
        return exp(x);                                                                             \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_tanh(reals x)                                                         \
    {                                                                                              \
        return tanh(x);                                                                            \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_log(reals x)                                                          \
    {                                                                                              \
        return log(x);                                                                             \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_log2(reals x)                                                         \
    {                                                                                              \
        return log2(x);                                                                            \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_log10(reals x)                                                        \
    {                                                                                              \
        return log10(x);                                                                           \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_hypot(reals x, reals y)                                               \
    {                                                                                              \
        return hypot(x, y);                                                                        \
    }
#define MR_DRIVERS_OTHERS(reals)                                                                   \
    MR_CPU_FUNCTION reals mr_sin(reals x)                                                          \
    {                                                                                              \
        return sin(x);                                                                             \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_cos(reals x)                                                          \
    {                                                                                              \
        return cos(x);                                                                             \
    }                                                                                              \
    MR_CPU_FUNCTION reals mr_pow(reals x, reals y)                                                 \
    {                                                                                              \
        return pow(x, y);                                                                          \
    }
#define MR_NARROW(define, real) define(real##2) define(real##3) define(real##4) define(real##8)

/* clang-format off */
MR_MATHS(float, uint)
MR_NARROW(MR_DRIVERS_COMMON, float)
#if MR_F64
MR_MATHS(double, ulong)
MR_POWER()
MR_POWER(16)
MR_SINES(, )
MR_SINES(16, any)
MR_NARROW(MR_DRIVERS_COMMON, double)
MR_NARROW(MR_DRIVERS_OTHERS, float)
MR_NARROW(MR_DRIVERS_OTHERS, double)
MR_DRIVERS_OTHERS(double)
MR_DRIVERS_OTHERS(double16)
/* clang-format on */
#undef pow
#undef sin
#undef cos
#define pow mr_pow
#define sin mr_sin
#define cos mr_cos
#endif

#undef exp
#undef tanh
#undef log
#undef log2
#undef log10
#undef hypot
#define exp mr_exp
#define tanh mr_tanh
#define log mr_log
#define log2 mr_log2
#define log10 mr_log10
#define hypot mr_hypot

/* The remainder is exact, unless the quotient has more digits than a number holds. */
#define MR_REMAINDER(real)                                                                         \
    MR_CPU_FUNCTION real mr_remainder(real a, real b)                                              \
    {                                                                                              \
        const real quotient = trunc(fabs(a / b)), rest = fma(-quotient, fabs(b), fabs(a));         \
        if (!(quotient < MR_ROUNDER_##real) || rest != rest)                                       \
            return fmod(a, b);                                                                     \
        return copysign(rest < 0 ? rest + fabs(b) : rest, a);                                      \
    }
#define MR_ROUNDED_WITHIN(real)                                                                    \
    MR_CPU_FUNCTION int mr_rounded_within(real x, real least, real most)                           \
    {                                                                                              \
        x = x == x ? x : 0;                                                                        \
        x = MR_AT_LEAST(x, least);                                                                 \
        return (int)(MR_AT_MOST(x, most) + MR_ROUNDER_##real - MR_ROUNDER_##real);                 \
    }
MR_REMAINDER(float)
MR_ROUNDED_WITHIN(float)
#if MR_F64
MR_REMAINDER(double)
MR_ROUNDED_WITHIN(double)
#endif

/* Conversions of f16 that vectorise, which a driver's do not. */
#ifdef __F16C__
MR_FUNCTION f32 mr_f16_from_bits(u16 bits)
{
    return __builtin_load_halff((const half *)&bits);
}

MR_FUNCTION u16 mr_bits_f16_f32(f32 x)
{
    u16 bits;
    __builtin_store_halff(x, (half *)&bits);
    return bits;
}
#else
MR_FUNCTION f32 mr_f16_from_bits(u16 bits)
{
    const u32 size = (u32)(bits & 0x7fff) << 13, exponent = size & 31 << 23;
    const f32 normal = as_float(size + (exponent == 31 << 23 ? 224 << 23 : 112 << 23));
    const f32 denormal = as_float(size + (113 << 23)) - 0x1p-14f;
    return as_float(as_uint(exponent ? normal : denormal) | (u32)(bits & 0x8000) << 16);
}

/* Adding a power of 2 that is 13 places higher rounds the fraction to 10 bits. */
MR_FUNCTION u16 mr_bits_f16_f32(f32 x)
{
    const f32 size = MR_AT_MOST(fabs(x), 65536.0f);
    const u32 exponent = as_uint(MR_AT_LEAST(size, 0x1p-14f)) & 255 << 23;
    const u32 digits = as_uint(size + as_float(exponent + (13 << 23))) & 0xfff;
    return (x != x ? 0x7e00 : (exponent >> 13) - (113 << 10) + digits) |
           (as_uint(x) >> 16 & 0x8000);
}
#endif

/* Rounding twice is right if the first leaves an odd number wherever it is inexact. */
MR_FUNCTION u16 mr_bits_f16_f64(f64 x)
{
    const f32 near = (f32)x;
    const u32 inward = as_uint(near) - (fabs((f64)near) > fabs(x));
    return mr_bits_f16_f32(as_float(inward | ((f64)near != x)));
}
