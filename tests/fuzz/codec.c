/* Fuzzes the codecs of chunks. An input is a codec, a width, a size in two bytes, and the data.
 * What Millrace can encode must also come back as it was. */
#include "units/io/codecs/codec.h"

#include "tests/fuzz/target.h"

static void go_round(const codec_chain *chain, codec_space *space, byte_span plain)
{
    byte_span stored = plain;
    g_assert_true(codec_encode(chain, space, &stored, NULL));
    G_GNUC_UNUSED g_autofree uint8_t *copy = stored.data = g_memdup2(stored.data, stored.size);
    g_autofree uint8_t *again = g_malloc(plain.size);
    g_assert_true(codec_decode(chain, 0, space, stored, (byte_span){again, plain.size}, NULL));
    g_assert_cmpmem(again, plain.size, plain.data, plain.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= 4 || data[0] > CODEC_FLETCHER32)
        return 0;
    const codec_kind kind = (codec_kind)data[0];
    const codec_chain chain = {1, {{kind, 1 << data[1] % 5, 1}}};
    const byte_span bytes = {(uint8_t *)data + 4, size - 4};
    const size_t count = 1 + data[2] + 256 * data[3];
    g_autofree uint8_t *plain = g_malloc(count);
    codec_space space = {0};
    codec_decode(&chain, 0, &space, bytes, (byte_span){plain, count}, NULL);
    if (kind <= CODEC_BLOSC || kind == CODEC_BITSHUFFLE_LZ4 || kind == CODEC_SHUFFLE)
        go_round(&chain, &space, bytes);
    codec_space_clear(&space);
    return 0;
}
