/* Strips and tiles in deflate or zstd. libtiff stops once it has enough bytes, and so misses the
 * checksum of data that damage has made longer. */
#include "units/io/tiff/common.h"

#include "units/io/flat.h"

static codec codec_of(TIFF *library)
{
    switch (tiff_short_field(library, TIFFTAG_COMPRESSION, COMPRESSION_NONE)) {
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return (codec){CODEC_ZLIB};
    case COMPRESSION_ZSTD: return (codec){CODEC_ZSTD};
    default: return (codec){CODEC_SHUFFLE}; /* which has no library */
    }
}

bool tiff_has_checksums(TIFF *library, const tiff_page *page)
{
    if (!library_codec(codec_of(library).kind).decode)
        return false;
    const int predictor = tiff_short_field(library, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    const bool is_real =
        page->bits == 8 * (int)mr_type_size(page->type) && !mr_type_is_complex(page->type);
    /* A lone strip may be filled up with rows that the picture does not have. */
    uint32_t rows = UINT32_MAX;
    TIFFGetField(library, TIFFTAG_ROWSPERSTRIP, &rows);
    return tiff_short_field(library, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_MSB2LSB &&
           (predictor == PREDICTOR_NONE || (is_real && predictor <= PREDICTOR_FLOATINGPOINT)) &&
           (rows == UINT32_MAX || rows <= page->height);
}

#define ADD_UP(type)                                                                               \
    for (int64_t place = stride; place < count; place++)                                           \
        ((type *)row)[place] += ((type *)row)[place - stride];

static void add_up(void *row, int64_t count, int64_t stride, size_t width)
{
    switch (width) {
    case 1: ADD_UP(uint8_t) break;
    case 2: ADD_UP(uint16_t) break;
    case 4: ADD_UP(uint32_t) break;
    default: ADD_UP(uint64_t)
    }
}

/* The predictor for floats takes differences of a row's bytes, in planes from the highest. */
static bool restore(TIFF *library, const tiff_page *page, codec_space *space, byte_span made,
                    GError **error)
{
    const int predictor = tiff_short_field(library, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    const size_t width = mr_type_size(page->type);
    const int64_t stride = page->has_planes ? 1 : page->samples, count = page->piece_width * stride;
    const size_t bytes = count * width;
    const mr_array all = {page->type, MR_SHAPE((int64_t)(made.size / width)), made.data};
    const bool has_planes = predictor == PREDICTOR_FLOATINGPOINT;
    if (has_planes && !span_reserve(&space->between[0], bytes, error))
        return false;
    for (size_t at = 0; has_planes && at + bytes <= made.size; at += bytes) {
        add_up(memcpy(space->between[0].data, made.data + at, bytes), (int64_t)bytes, stride, 1);
        shuffle_bytes(made.data + at, space->between[0].data, count, width, true);
    }
    if (has_planes || (TIFFIsByteSwapped(library) && page->bits == 8 * (int)width))
        swap_bytes(&all);
    for (size_t at = 0; predictor == PREDICTOR_HORIZONTAL && at + bytes <= made.size; at += bytes)
        add_up(made.data + at, count, stride, width);
    return true;
}

bool tiff_decode_checked(tiff_file *file, const tiff_page *page, uint32_t piece, byte_span *into,
                         GError **error)
{
    TIFF *library = file->library;
    codec_space *space = &file->space;
    const codec step = codec_of(library);
    const uint64_t size = TIFFGetStrileByteCount(library, piece);
    return span_reserve(&space->block, size, error) &&
           read_bytes(&(int){TIFFFileno(library)}, space->block.data, (int64_t)size,
                      (int64_t)TIFFGetStrileOffset(library, piece), error) &&
           (library_codec(step.kind).decode(&step, space, (byte_span){space->block.data, size},
                                            into) ||
            file_fail(error, "it is truncated or damaged")) &&
           restore(library, page, space, *into, error);
}
