/* Chains of codecs, and the framings that formats put around the libraries' blocks. */
#include "units/io/codecs/codec.h"

/* HDF5's filters start with the plain size and a block's, and put its stored size before each. */
enum { HEADER_BYTES = 12, SIZE_BYTES = 4, BITSHUFFLE_BLOCK_BYTES = 8192 };

bool span_reserve(byte_span *memory, size_t size, GError **error)
{
    if (memory->data && memory->size >= size)
        return true;
    g_free(memory->data);
    memory->data = file_allocate((int64_t)(memory->size = size), error);
    return memory->data != NULL;
}

size_t codec_bound(size_t size)
{
    return size + size / 16 + 4096;
}

bool codec_check(codec_kind kind, GError **error)
{
    const codec_functions library = library_codec(kind);
    return !library.option || library.decode ||
           file_fail(error, "this Millrace was built without %s. Build it with -D%s=enabled",
                     library.option, library.option);
}

static uint64_t get_big_endian(const uint8_t *at, int bytes)
{
    uint64_t number = 0;
    while (bytes--)
        number = number << 8 | *at++;
    return number;
}

static void put_big_endian(uint8_t *at, int bytes, uint64_t number)
{
    for (; bytes--; number >>= 8)
        at[bytes] = (uint8_t)number;
}

static byte_span after(byte_span bytes, size_t count)
{
    return (byte_span){bytes.data + count, bytes.size - count};
}

static bool decode_blocks(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    if (from.size < HEADER_BYTES || get_big_endian(from.data, 8) > to->size)
        return false;
    to->size = get_big_endian(from.data, 8);
    /* Bits are shuffled in groups of 8 elements, and the rest follow as they are. */
    const bool shuffles = self->kind != CODEC_LZ4_BLOCKS;
    const size_t group = shuffles ? 8 * (size_t)self->width : 1, end = to->size / group * group;
    const size_t block = MIN(get_big_endian(from.data + 8, SIZE_BYTES), end);
    if ((end && !block) || block % group ||
        (shuffles && !span_reserve(&space->block, 2 * block, NULL)))
        return false;
    const codec_function decode = library_codec(self->kind).decode;
    from = after(from, HEADER_BYTES);
    for (size_t done = 0, size; done < end; done += size) {
        size = MIN(block, end - done);
        if (from.size < SIZE_BYTES ||
            get_big_endian(from.data, SIZE_BYTES) > from.size - SIZE_BYTES)
            return false;
        const byte_span stored = {from.data + SIZE_BYTES, get_big_endian(from.data, SIZE_BYTES)};
        byte_span plain = {shuffles ? space->block.data : to->data + done, size};
        if (!shuffles && stored.size == size)
            memcpy(plain.data, stored.data, size);
        else if (!decode(self, space, stored, &plain) || plain.size != size)
            return false;
        if (shuffles)
            shuffle_bits(to->data + done, plain.data, plain.data + size, size / self->width,
                         self->width, true);
        from = after(from, SIZE_BYTES + stored.size);
    }
    if (from.size < to->size - end)
        return false;
    memcpy(to->data + end, from.data, to->size - end);
    return true;
}

static bool encode_bitshuffled(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    const size_t group = 8 * (size_t)self->width, end = from.size / group * group;
    if (!span_reserve(&space->block, 2 * (size_t)BITSHUFFLE_BLOCK_BYTES, NULL))
        return false;
    put_big_endian(to->data, 8, from.size);
    put_big_endian(to->data + 8, SIZE_BYTES, BITSHUFFLE_BLOCK_BYTES);
    const codec_function encode = library_codec(self->kind).encode;
    byte_span room = after(*to, HEADER_BYTES);
    for (size_t done = 0; done < end; done += BITSHUFFLE_BLOCK_BYTES) {
        const byte_span bits = {space->block.data, MIN(BITSHUFFLE_BLOCK_BYTES, end - done)};
        shuffle_bits(bits.data, from.data + done, bits.data + bits.size, bits.size / self->width,
                     self->width, false);
        byte_span stored = after(room, SIZE_BYTES);
        if (!encode(self, space, bits, &stored))
            return false;
        put_big_endian(room.data, SIZE_BYTES, stored.size);
        room = after(room, SIZE_BYTES + stored.size);
    }
    memcpy(room.data, from.data + end, from.size - end);
    to->size = room.data - to->data + from.size - end;
    return true;
}

static bool shuffle(const codec *self, byte_span from, byte_span *to, bool undo)
{
    if (from.size > to->size)
        return false;
    const size_t count = from.size / self->width, end = count * self->width;
    shuffle_bytes(to->data, from.data, count, self->width, undo);
    memcpy(to->data + end, from.data + end, from.size - end);
    to->size = from.size;
    return true;
}

static bool decode_step(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    switch (self->kind) {
    case CODEC_SHUFFLE: return shuffle(self, from, to, true);
    case CODEC_LZ4_BLOCKS:
    case CODEC_BITSHUFFLE_LZ4:
    case CODEC_BITSHUFFLE_ZSTD: return decode_blocks(self, space, from, to);
    case CODEC_LZ4:
        return from.size >= SIZE_BYTES &&
               library_codec(self->kind).decode(self, space, after(from, SIZE_BYTES), to);
    default: return library_codec(self->kind).decode(self, space, from, to);
    }
}

static bool is_checksum(codec_kind kind)
{
    return kind == CODEC_CRC32C || kind == CODEC_FLETCHER32;
}

static bool strip_checksum(codec_kind kind, byte_span *bytes)
{
    uint32_t stored;
    if (bytes->size < sizeof stored)
        return false;
    bytes->size -= sizeof stored;
    memcpy(&stored, bytes->data + bytes->size, sizeof stored);
    return stored == (kind == CODEC_CRC32C ? checksum_crc32c : checksum_fletcher32)(*bytes);
}

bool codec_decode(const codec_chain *chain, unsigned skipped, codec_space *space, byte_span stored,
                  byte_span plain, GError **error)
{
    for (int place = chain->count - 1, turn = 0; place >= 0; place--) {
        const codec *step = &chain->steps[place];
        if (skipped >> place & 1)
            continue;
        if (is_checksum(step->kind)) {
            if (!strip_checksum(step->kind, &stored))
                return file_fail(error, "is damaged: its checksum is wrong");
            continue;
        }
        byte_span *between = &space->between[turn++ % 2];
        if (place > 0 && !span_reserve(between, codec_bound(plain.size), NULL))
            return file_fail(error, "is too large for the memory that is left");
        byte_span made = place > 0 ? *between : plain;
        if (!decode_step(step, space, stored, &made))
            return file_fail(error, "is truncated or damaged");
        stored = made;
    }
    if (stored.size != plain.size)
        return file_fail(error, "is truncated or damaged: it gives %zu bytes, and not %zu",
                         stored.size, plain.size);
    if (stored.data != plain.data)
        memcpy(plain.data, stored.data, plain.size);
    return true;
}

static bool encode_step(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    if (self->kind == CODEC_SHUFFLE)
        return shuffle(self, from, to, false);
    if (self->kind == CODEC_BITSHUFFLE_LZ4)
        return encode_bitshuffled(self, space, from, to);
    if (self->kind != CODEC_CRC32C)
        return library_codec(self->kind).encode(self, space, from, to);
    const uint32_t sum = checksum_crc32c(from);
    if (to->data != from.data)
        memcpy(to->data, from.data, from.size);
    memcpy(to->data + from.size, &sum, sizeof sum);
    to->size = from.size + sizeof sum;
    return true;
}

bool codec_encode(const codec_chain *chain, codec_space *space, byte_span *bytes, GError **error)
{
    const size_t room = codec_bound(bytes->size);
    for (int place = 0, turn = 0; place < chain->count; place++) {
        /* A checksum goes after the bytes, where they are. */
        turn ^= place > 0 && !is_checksum(chain->steps[place].kind);
        if (!span_reserve(&space->between[turn], room, error))
            return false;
        byte_span made = space->between[turn];
        if (!encode_step(&chain->steps[place], space, *bytes, &made))
            return file_fail(error, "a chunk cannot be compressed");
        *bytes = made;
    }
    return true;
}
