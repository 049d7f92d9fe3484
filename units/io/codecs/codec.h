/* Compressing, shuffling and checking the bytes of a chunk, as Zarr, HDF5 and TIFF files do. */
#pragma once

#include "units/failures.h"

typedef enum {
    CODEC_ZLIB,
    CODEC_GZIP,
    CODEC_ZSTD,
    CODEC_BLOSC,
    CODEC_LZ4,        /* one block after its length, as numcodecs has it */
    CODEC_LZ4_BLOCKS, /* as HDF5's filter has it */
    CODEC_BITSHUFFLE_LZ4,
    CODEC_BITSHUFFLE_ZSTD,
    CODEC_SHUFFLE,
    CODEC_CRC32C,
    CODEC_FLETCHER32,
} codec_kind;

typedef struct {
    codec_kind kind;
    int width; /* of an element, for those that shuffle */
    int level;
    bool shuffles_bits; /* Blosc, in place of bytes */
} codec;

enum { MOST_CODECS = 6, MOST_CHUNK_BYTES = 2000 << 20 };

/* In the order of encoding. */
typedef struct {
    int count;
    codec steps[MOST_CODECS];
} codec_chain;

typedef struct {
    uint8_t *data;
    size_t size;
} byte_span;

/* Memory that grows, and forgets its contents when it does. False if there is not enough. */
bool span_reserve(byte_span *memory, size_t size, GError **error);

/* What one thread works with. It starts as zeros. */
typedef struct {
    byte_span between[2], block;
    void *inflater, *deflater, *zstd_decoder, *zstd_encoder;
    int deflater_level;
} codec_space;
void codec_space_clear(codec_space *space);

/* Fails if this build lacks the codec's library. */
bool codec_check(codec_kind kind, GError **error);
/* The most that any chain makes of so many bytes. */
size_t codec_bound(size_t size);

/* Fills all of `plain`, or fails. `skipped` has a bit for each step that the data did not take. */
bool codec_decode(const codec_chain *chain, unsigned skipped, codec_space *space, byte_span stored,
                  byte_span plain, GError **error);
/* Replaces `bytes` by what lies in `space` until its next use. */
bool codec_encode(const codec_chain *chain, codec_space *space, byte_span *bytes, GError **error);

/* ---- For the codecs themselves. `to->size` is first the room, and then what was made. They give
 * false for damaged data. */

typedef bool (*codec_function)(const codec *self, codec_space *space, byte_span from,
                               byte_span *to);

typedef struct {
    const char *option; /* of the build, for its library */
    codec_function decode, encode;
} codec_functions;

/* What compresses for a kind. The functions are NULL if the build lacks the library. */
codec_functions library_codec(codec_kind kind);

/* Between elements, and a plane for each of their bytes. */
void shuffle_bytes(uint8_t *to, const uint8_t *from, size_t count, size_t width, bool undo);
/* The same for bits, of a multiple of 8 elements. `spare` has room for as many. */
void shuffle_bits(uint8_t *to, const uint8_t *from, uint8_t *spare, size_t count, size_t width,
                  bool undo);
uint32_t checksum_crc32c(byte_span bytes);
uint32_t checksum_fletcher32(byte_span bytes);
