/* `steps * step + start` as NumPy gives it, with the product and the sum each rounded to a double,
 * also on a device that has none. `step` and `start` are the bits of doubles. */
#if MR_F64
typedef f64 stepped;

MR_FUNCTION stepped stepped_from_bits(u64 bits)
{
    return mr_f64_from_bits(bits);
}

MR_FUNCTION f64 stepped_f64(stepped x)
{
    return x;
}

MR_FUNCTION i64 stepped_floor(stepped x)
{
    return MR_ROUNDED(i64, f64, floor(x));
}

MR_FUNCTION f64 stepped_fraction(stepped x)
{
    return x - floor(x);
}

/* mr_fma() rounds the product, where a plain one might be contracted into the sum. */
MR_FUNCTION stepped stepped_at(i64 steps, u64 step, u64 start)
{
    return mr_fma((f64)steps, mr_f64_from_bits(step), (f64)0) + mr_f64_from_bits(start);
}
#else
/* digits * 2^power, where the digits are 0 or have 53 bits. */
typedef struct {
    i64 digits;
    int power;
} stepped;

enum { STEPPED_ZERO_POWER = -4096 };

/* To the nearest, and from halfway to the even one. */
MR_FUNCTION stepped stepped_rounded(bool is_negative, u64 size, int power)
{
    const int spare = size ? (int)clz(size) : 0;
    const u64 top = size << spare, digits = (top >> 11) + ((top & 2047) + (top >> 11 & 1) > 1024);
    const int carry = (int)(digits >> 53);
    const stepped result = {is_negative ? -(i64)(digits >> carry) : (i64)(digits >> carry),
                            size ? power - spare + 11 + carry : STEPPED_ZERO_POWER};
    return result;
}

MR_FUNCTION stepped stepped_from_bits(u64 bits)
{
    const int exponent = (int)(bits >> 52 & 2047);
    return stepped_rounded(bits >> 63, (bits & 0xfffffffffffffUL) | (u64)(exponent > 0) << 52,
                           max(exponent, 1) - 1075);
}

/* The last bit stands for all that are shifted out, which is what rounding needs of them. */
MR_FUNCTION u64 stepped_shifted(u64 size, int places)
{
    return places > 63 ? size != 0 : size >> places | (size >> places << places != size);
}

MR_FUNCTION stepped stepped_sum(stepped a, stepped b)
{
    const int power = max(a.power, b.power);
    const i64 first = (i64)stepped_shifted(abs(a.digits) << 9, power - a.power);
    const i64 second = (i64)stepped_shifted(abs(b.digits) << 9, power - b.power);
    const i64 sum = (a.digits < 0 ? -first : first) + (b.digits < 0 ? -second : second);
    return stepped_rounded(sum < 0, abs(sum), power - 9);
}

/* `steps` is not negative. */
MR_FUNCTION stepped stepped_at(i64 steps, u64 step, u64 start)
{
    const stepped each = stepped_from_bits(step);
    const int spare = steps ? (int)clz(steps) : 0;
    const u64 a = (u64)steps << spare, b = abs(each.digits) << 11;
    const stepped product =
        stepped_rounded(each.digits < 0, mul_hi(a, b) | (a * b != 0), each.power - 11 - spare + 64);
    return stepped_sum(product, stepped_from_bits(start));
}

MR_FUNCTION f64 stepped_f64(stepped x)
{
    const u64 size = abs(x.digits);
    const f32 rounded = ldexp((f32)(i32)stepped_shifted(size, 23), clamp(x.power + 23, -250, 250));
    return x.digits < 0 ? -rounded : rounded;
}

MR_FUNCTION i64 stepped_floor(stepped x)
{
    if (x.power > 10)
        return x.digits < 0 ? MR_LOWEST_i64 : MR_HIGHEST_i64;
    return x.power < 0 ? x.digits >> min(-x.power, 63) : (i64)((u64)x.digits << x.power);
}

MR_FUNCTION f64 stepped_fraction(stepped x)
{
    const i64 whole = stepped_floor(x);
    return stepped_f64(stepped_sum(x, stepped_rounded(whole > 0, abs(whole), 0)));
}
#endif
