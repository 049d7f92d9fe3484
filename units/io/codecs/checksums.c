/* The checksums that follow chunks. None of the libraries has these two. */
#include "units/io/codecs/codec.h"

#define CRC32C_POLYNOMIAL 0x82f63b78U
enum { STRIPE_BYTES = 1 << 14 };

/* Sums are polynomials, whose highest bit stands for 1. Each bit of data multiplies by x. */
static uint32_t times_x(uint32_t sum)
{
    return sum >> 1 ^ (sum & 1 ? CRC32C_POLYNOMIAL : 0);
}

#ifdef __x86_64__
static uint32_t product(uint32_t a, uint32_t b)
{
    uint32_t sum = 0;
    for (; b; b <<= 1, a = times_x(a))
        sum ^= b >> 31 ? a : 0;
    return sum;
}

__attribute__((target("sse4.2"))) static inline uint64_t add_word(uint64_t sum, const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return __builtin_ia32_crc32di(sum, word);
}

/* The instruction takes three cycles, so three stripes are summed side by side. */
__attribute__((target("sse4.2"))) static uint32_t crc32c_of_words(uint32_t sum, byte_span *bytes,
                                                                  uint32_t past_stripe)
{
    const size_t word = sizeof(uint64_t), stripe = STRIPE_BYTES;
    for (; bytes->size >= 3 * stripe; bytes->size -= 3 * stripe, bytes->data += 3 * stripe) {
        uint64_t first = sum, second = 0, third = 0;
        for (const uint8_t *at = bytes->data; at < bytes->data + stripe; at += word) {
            first = add_word(first, at);
            second = add_word(second, at + stripe);
            third = add_word(third, at + 2 * stripe);
        }
        sum = product(product(first, past_stripe) ^ second, past_stripe) ^ third;
    }
    for (; bytes->size >= word; bytes->size -= word, bytes->data += word)
        sum = (uint32_t)add_word(sum, bytes->data);
    return sum;
}
#endif

uint32_t checksum_crc32c(byte_span bytes)
{
    static uint32_t table[256], past_stripe = 1U << 31;
    static gsize is_made;
    if (g_once_init_enter(&is_made)) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; bit++)
                table[byte] = times_x(table[byte]);
        }
        for (int place = 0; place < STRIPE_BYTES; place++)
            past_stripe = past_stripe >> 8 ^ table[past_stripe & 255];
        g_once_init_leave(&is_made, 1);
    }
    uint32_t sum = UINT32_MAX;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        sum = crc32c_of_words(sum, &bytes, past_stripe);
#endif
    for (size_t place = 0; place < bytes.size; place++)
        sum = sum >> 8 ^ table[(sum ^ bytes.data[place]) & 255];
    return ~sum;
}

/* Modulo 65535, in which only a sum of nothing but zeros is 0. */
static uint64_t folded(uint64_t sum)
{
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

uint32_t checksum_fletcher32(byte_span bytes)
{
    enum { STRETCH = 1 << 20 }; /* after which the sums are still far from overflowing */
    uint64_t low = 0, high = 0;
    for (size_t start = 0; start < bytes.size; start += STRETCH) {
        const size_t end = MIN(start + STRETCH, bytes.size);
        for (size_t place = start; place < end; place += 2)
            high += low += bytes.data[place] << 8 | (place + 1 < end ? bytes.data[place + 1] : 0);
        low = folded(low);
        high = folded(high);
    }
    return (uint32_t)(high << 16 | low);
}
