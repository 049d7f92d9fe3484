/* The codecs that come from libraries, each of which a build may leave out. */
#include "units/io/codecs/codec.h"
#include "units/io/has_format.h"

#if HAS_DEFLATE
#include <libdeflate.h>

static bool inflate_all(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    space->inflater = space->inflater ? space->inflater : libdeflate_alloc_decompressor();
    return space->inflater &&
           (self->kind == CODEC_GZIP ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
               space->inflater, from.data, from.size, to->data, to->size, &to->size) ==
               LIBDEFLATE_SUCCESS;
}

static bool deflate_all(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    if (!space->deflater || space->deflater_level != self->level) {
        libdeflate_free_compressor(space->deflater);
        space->deflater = libdeflate_alloc_compressor(space->deflater_level = self->level);
    }
    if (!space->deflater)
        return false;
    to->size = (self->kind == CODEC_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
        space->deflater, from.data, from.size, to->data, to->size);
    return to->size > 0;
}
#endif

#if HAS_ZSTD
#include <zstd.h>

static bool decode_zstd(G_GNUC_UNUSED const codec *self, codec_space *space, byte_span from,
                        byte_span *to)
{
    space->zstd_decoder = space->zstd_decoder ? space->zstd_decoder : ZSTD_createDCtx();
    if (!space->zstd_decoder)
        return false;
    to->size = ZSTD_decompressDCtx(space->zstd_decoder, to->data, to->size, from.data, from.size);
    return !ZSTD_isError(to->size);
}

static bool encode_zstd(const codec *self, codec_space *space, byte_span from, byte_span *to)
{
    space->zstd_encoder = space->zstd_encoder ? space->zstd_encoder : ZSTD_createCCtx();
    if (!space->zstd_encoder)
        return false;
    ZSTD_CCtx_setParameter(space->zstd_encoder, ZSTD_c_compressionLevel, self->level);
    ZSTD_CCtx_setParameter(space->zstd_encoder, ZSTD_c_checksumFlag, 1);
    to->size = ZSTD_compress2(space->zstd_encoder, to->data, to->size, from.data, from.size);
    return !ZSTD_isError(to->size);
}
#endif

#if HAS_BLOSC
#include <blosc.h>

static bool decode_blosc(G_GNUC_UNUSED const codec *self, G_GNUC_UNUSED codec_space *space,
                         byte_span from, byte_span *to)
{
    size_t claimed = 0;
    if (blosc_cbuffer_validate(from.data, from.size, &claimed) != 0 || claimed > to->size)
        return false;
    to->size = claimed;
    return blosc_decompress_ctx(from.data, to->data, claimed, 1) == (int)claimed;
}

static bool encode_blosc(const codec *self, G_GNUC_UNUSED codec_space *space, byte_span from,
                         byte_span *to)
{
    const int size = blosc_compress_ctx(
        self->level, self->shuffles_bits ? BLOSC_BITSHUFFLE : BLOSC_SHUFFLE, self->width, from.size,
        from.data, to->data, from.size + BLOSC_MAX_OVERHEAD, "lz4", 0, 1);
    to->size = size;
    return size > 0;
}
#endif

#if HAS_LZ4
#include <lz4.h>

/* One bare block: the framings are in codec.c. */
static bool decode_lz4(G_GNUC_UNUSED const codec *self, G_GNUC_UNUSED codec_space *space,
                       byte_span from, byte_span *to)
{
    const int size = LZ4_decompress_safe((char *)from.data, (char *)to->data,
                                         (int)MIN(from.size, INT_MAX), (int)MIN(to->size, INT_MAX));
    to->size = size;
    return size >= 0;
}

static bool encode_lz4(G_GNUC_UNUSED const codec *self, G_GNUC_UNUSED codec_space *space,
                       byte_span from, byte_span *to)
{
    to->size = LZ4_compress_default((char *)from.data, (char *)to->data, (int)from.size,
                                    (int)MIN(to->size, INT_MAX));
    return to->size > 0;
}
#endif

codec_functions library_codec(codec_kind kind)
{
    codec_functions deflate = {"deflate"}, zstd = {"zstd"}, blosc = {"blosc"}, lz4 = {"lz4"};
#if HAS_DEFLATE
    deflate = (codec_functions){deflate.option, inflate_all, deflate_all};
#endif
#if HAS_ZSTD
    zstd = (codec_functions){zstd.option, decode_zstd, encode_zstd};
#endif
#if HAS_BLOSC
    blosc = (codec_functions){blosc.option, decode_blosc, encode_blosc};
#endif
#if HAS_LZ4
    lz4 = (codec_functions){lz4.option, decode_lz4, encode_lz4};
#endif
    switch (kind) {
    case CODEC_ZLIB:
    case CODEC_GZIP: return deflate;
    case CODEC_ZSTD:
    case CODEC_BITSHUFFLE_ZSTD: return zstd;
    case CODEC_BLOSC: return blosc;
    case CODEC_LZ4:
    case CODEC_LZ4_BLOCKS:
    case CODEC_BITSHUFFLE_LZ4: return lz4;
    default: return (codec_functions){0};
    }
}

void codec_space_clear(codec_space *space)
{
#if HAS_DEFLATE
    libdeflate_free_decompressor(space->inflater);
    libdeflate_free_compressor(space->deflater);
#endif
#if HAS_ZSTD
    ZSTD_freeDCtx(space->zstd_decoder);
    ZSTD_freeCCtx(space->zstd_encoder);
#endif
    g_free(space->between[0].data);
    g_free(space->between[1].data);
    g_free(space->block.data);
}
