/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), and distributions drawn from its words. */
typedef struct {
    u32 x, y, z, w;
} random_words;

/* `low` and `high` are the halves of the counter. */
MR_FUNCTION random_words random_philox(u64 low, u64 high, u64 key)
{
    u32 x = (u32)low, y = (u32)(low >> 32), z = (u32)high, w = (u32)(high >> 32);
    u32 first_key = (u32)key, second_key = (u32)(key >> 32);
    MR_UNROLL
    for (int pass = 0; pass < 10; pass++) {
        const u64 first = (u64)x * 0xD2511F53u, second = (u64)z * 0xCD9E8D57u;
        x = (u32)(second >> 32) ^ y ^ first_key;
        y = (u32)second;
        z = (u32)(first >> 32) ^ w ^ second_key;
        w = (u32)first;
        first_key += 0x9E3779B9u;
        second_key += 0xBB67AE85u;
    }
    const random_words words = {x, y, z, w};
    return words;
}

MR_FUNCTION f32 random_fraction_f32(u32 word)
{
    return (f32)(word >> 8) * (1.0f / 16777216.0f);
}

MR_FUNCTION f64 random_fraction_f64(u32 high, u32 low)
{
#if MR_F64
    return (f64)(((u64)high << 32 | low) >> 11) * (1.0 / 9007199254740992.0);
#else
    return random_fraction_f32(high);
#endif
}

MR_FUNCTION f32 random_uniform_f32(random_words words)
{
    return random_fraction_f32(words.x);
}

MR_FUNCTION f64 random_uniform_f64(random_words words)
{
    return random_fraction_f64(words.x, words.y);
}

/* Box and Muller's transform. The radius takes a whole word, so the tails reach 6.7 sigma. */
MR_FUNCTION f32 random_normal_f32(random_words words)
{
    const f32 above_zero = ((f32)words.x + 0.5f) * (1.0f / 4294967296.0f);
    return sqrt(-2.0f * log(above_zero)) * cospi(2.0f * random_fraction_f32(words.z));
}

MR_FUNCTION f64 random_normal_f64(random_words words)
{
    const f64 above_zero = 1 - random_fraction_f64(words.x, words.y);
    return sqrt(-2 * log(above_zero)) * cospi(2 * random_fraction_f64(words.z, words.w));
}
