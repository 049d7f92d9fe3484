/* The checksums that follow chunks. None of the libraries has these two. */
#include "units/io/codecs/codec.h"

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t crc32c_of_words(uint32_t sum, byte_span *bytes)
{
    for (uint64_t word; bytes->size >= sizeof word; bytes->size -= sizeof word) {
        memcpy(&word, bytes->data, sizeof word);
        sum = (uint32_t)__builtin_ia32_crc32di(sum, word);
        bytes->data += sizeof word;
    }
    return sum;
}
#endif

uint32_t checksum_crc32c(byte_span bytes)
{
    static uint32_t table[256];
    static gsize is_made;
    if (g_once_init_enter(&is_made)) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; bit++)
                table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0x82f63b78 : 0);
        }
        g_once_init_leave(&is_made, 1);
    }
    uint32_t sum = UINT32_MAX;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        sum = crc32c_of_words(sum, &bytes);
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
