/* Maps numbers to unsigned integers of KEY_BITS bits that have the same order, with NaN last. */

#define KEY_SIGN ((key_type)((key_type)1 << (KEY_BITS - 1)))
#define KEY_LAST ((key_type) ~(key_type)0)

#if KEY_BITS == 16
#define BITS_OF mr_bits_f16_f32
#define NUMBER_OF mr_f16_from_bits
#elif KEY_BITS == 32
#define BITS_OF mr_bits_f32
#define NUMBER_OF mr_f32_from_bits
#else
#define BITS_OF mr_bits_f64
#define NUMBER_OF mr_f64_from_bits
#endif

MR_FUNCTION key_type to_key(number_type x)
{
#if KEY_FLOAT
    const key_type bits = BITS_OF(x);
    return x != x ? KEY_LAST : bits ^ (bits & KEY_SIGN ? KEY_LAST : KEY_SIGN);
#else
    return (key_type)x ^ (KEY_SIGNED ? KEY_SIGN : 0);
#endif
}

/* The same, but both zeros get one key, as a stable order needs. */
MR_FUNCTION key_type to_tied_key(number_type x)
{
    return to_key(x == 0 ? (number_type)0 : x);
}

MR_FUNCTION number_type from_key(key_type key)
{
#if KEY_FLOAT
    return NUMBER_OF(key ^ (key & KEY_SIGN ? KEY_SIGN : KEY_LAST));
#else
    return (number_type)(key ^ (KEY_SIGNED ? KEY_SIGN : 0));
#endif
}
