/* One page of a TIFF file: how it is stored, and decoding a region of it. */
#include "units/io/tiff/common.h"

#include "units/io/flat.h"

uint16_t tiff_short_field(TIFF *library, uint32_t tag, uint16_t fallback)
{
    uint16_t value;
    return TIFFGetField(library, tag, &value) ? value : fallback;
}

static int64_t long_field(TIFF *library, uint32_t tag, uint32_t fallback)
{
    uint32_t value;
    return TIFFGetField(library, tag, &value) ? value : fallback;
}

mr_shape tiff_picture_shape(const tiff_page *page)
{
    return page->samples > 1 ? MR_SHAPE(page->height, page->width, page->samples)
                             : MR_SHAPE(page->height, page->width);
}

bool tiff_pages_alike(const tiff_page *a, const tiff_page *b)
{
    return a->type == b->type && a->has_planes == b->has_planes &&
           mr_shape_equal(tiff_picture_shape(a), tiff_picture_shape(b));
}

static bool is_packed(const tiff_page *page)
{
    return page->bits != 8 * (int)mr_type_size(page->type);
}

static bool find_type(TIFF *library, tiff_page *page, GError **error)
{
    int format = tiff_short_field(library, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format;
    if (format == SAMPLEFORMAT_UINT && page->bits > 0 && page->bits <= 16) {
        page->type = page->bits == 1 ? MR_BOOL : page->bits <= 8 ? MR_U8 : MR_U16;
        return true;
    }
    for (int type = MR_U8; type < MR_TYPE_COUNT; type++) {
        page->type = (mr_type)type;
        if (tiff_sample_format(page->type) == format && !is_packed(page))
            return true;
    }
    return file_fail(error, "its samples, of %d bits in format %d, are of no type known here",
                     page->bits, format);
}

static bool prepare_codec(TIFF *library, GError **error)
{
    const int compression = tiff_short_field(library, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (!TIFFIsCODECConfigured(compression))
        return file_fail(error, "this libtiff cannot undo its compression, number %d", compression);
    if (long_field(library, TIFFTAG_IMAGEDEPTH, 1) != 1)
        return file_fail(error, "its pages are volumes; save it with a page for each slice");
    if (tiff_short_field(library, TIFFTAG_PHOTOMETRIC, 0) != PHOTOMETRIC_YCBCR)
        return true;
    return (compression == COMPRESSION_JPEG &&
            TIFFSetField(library, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB)) ||
           file_fail(error, "its colours are stored as YCbCr; save it as RGB");
}

static int64_t row_bytes(const tiff_page *page)
{
    return (page->piece_width * (page->has_planes ? 1 : page->samples) * page->bits + 7) / 8;
}

/* The most bytes that one stored byte gives. For the rarer codecs, it is a generous guess. */
static int64_t best_ratio(int compression)
{
    switch (compression) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return BEST_DEFLATE_RATIO;
    case COMPRESSION_LZW: return 4096;
    default: return 1 << 20;
    }
}

/* Checks that every strip or tile is inside the file, and sees if they make up a plain array. */
static bool survey_pieces(TIFF *library, int64_t size, tiff_page *page, GError **error)
{
    const int compression = tiff_short_field(library, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    const bool is_raw = compression == COMPRESSION_NONE;
    const uint32_t count =
        page->is_tiled ? TIFFNumberOfTiles(library) : TIFFNumberOfStrips(library);
    const int64_t down = (page->height + page->piece_height - 1) / page->piece_height;
    bool is_plain =
        is_raw && !page->is_tiled && !is_packed(page) &&
        tiff_short_field(library, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_MSB2LSB;
    uint64_t end = TIFFGetStrileOffset(library, 0);
    for (uint32_t piece = 0; piece < count; piece++) {
        const uint64_t offset = TIFFGetStrileOffset(library, piece);
        const int64_t rows = page->is_tiled ? page->piece_height
                                            : MIN(page->piece_height,
                                                  page->height - piece % down * page->piece_height);
        const uint64_t bytes = is_raw && !page->is_tiled ? (uint64_t)(rows * row_bytes(page))
                                                         : TIFFGetStrileByteCount(library, piece);
        if (offset == 0 || offset > (uint64_t)size || bytes > size - offset)
            return file_fail(error, "it is truncated: a part of the image is missing");
        if (!file_check_claim(rows * row_bytes(page), (int64_t)bytes, best_ratio(compression),
                              error))
            return false;
        is_plain = is_plain && offset == end;
        end = offset + bytes;
    }
    page->offset = is_plain ? (int64_t)TIFFGetStrileOffset(library, 0) : -1;
    return true;
}

bool tiff_page_survey(tiff_file *file, int64_t size, tiff_page *page, GError **error)
{
    TIFF *library = file->library;
    *page = (tiff_page){
        .height = long_field(library, TIFFTAG_IMAGELENGTH, 0),
        .width = long_field(library, TIFFTAG_IMAGEWIDTH, 0),
        .samples = tiff_short_field(library, TIFFTAG_SAMPLESPERPIXEL, 1),
        .bits = tiff_short_field(library, TIFFTAG_BITSPERSAMPLE, 1),
        .is_tiled = TIFFIsTiled(library),
    };
    page->has_planes = page->samples > 1 &&
                       tiff_short_field(library, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    const int64_t strip_rows = long_field(library, TIFFTAG_ROWSPERSTRIP, UINT32_MAX);
    page->piece_width = page->is_tiled ? long_field(library, TIFFTAG_TILEWIDTH, 0) : page->width;
    page->piece_height =
        page->is_tiled ? long_field(library, TIFFTAG_TILELENGTH, 0) : MIN(strip_rows, page->height);
    if (page->piece_height == 0 ||
        mr_shape_count(MR_SHAPE(page->height, page->width, page->samples)) <= 0 ||
        mr_shape_count(MR_SHAPE(page->piece_height, page->piece_width, page->samples)) <= 0)
        return tiff_fail(file, error);
    return find_type(library, page, error) && prepare_codec(library, error) &&
           survey_pieces(library, size, page, error);
}

/* Spreads samples of up to 16 bits, packed from the high bit and by rows, over whole elements. */
static void unpack(const tiff_page *page, const uint8_t *packed, const mr_array *piece)
{
    const int64_t row_samples = mr_shape_count(piece->shape) / page->piece_height;
    for (int64_t row = 0; row < page->piece_height; row++) {
        const uint8_t *next = packed + row * row_bytes(page);
        uint32_t gathered = 0;
        int held = 0;
        for (int64_t place = row * row_samples; place < (row + 1) * row_samples; place++) {
            for (; held < page->bits; held += 8)
                gathered = gathered << 8 | *next++;
            held -= page->bits;
            const uint16_t sample = gathered >> held & ((1U << page->bits) - 1);
            if (piece->type == MR_U16)
                ((uint16_t *)piece->data)[place] = sample;
            else
                ((uint8_t *)piece->data)[place] = sample;
        }
    }
}

/* Fills `piece` with the strip or tile at a row, column and plane. `packed` is room to work in. */
static bool decode_piece(tiff_file *file, const tiff_page *page, const int64_t at[3],
                         const mr_array *piece, void *packed, GError **error)
{
    TIFF *library = file->library;
    void *into = packed ? packed : piece->data;
    const tmsize_t room = page->piece_height * row_bytes(page);
    const tmsize_t needed = MIN(page->piece_height, page->height - at[0]) * row_bytes(page);
    const uint32_t number = page->is_tiled ? TIFFComputeTile(library, at[1], at[0], 0, at[2])
                                           : TIFFComputeStrip(library, at[0], at[2]);
    byte_span made = {into, room};
    const bool is_whole =
        tiff_has_checksums(library, page)
            ? tiff_decode_checked(file, page, number, &made, error) &&
                  (made.size >= (size_t)needed || file_fail(error, "it is truncated or damaged"))
            : (page->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(library, number, into,
                                                                            room) >= needed ||
                  tiff_fail(file, error);
    if (!is_whole) {
        g_prefix_error(error, "%s %u: ", page->is_tiled ? "tile" : "strip", number);
        return false;
    }
    if (packed)
        unpack(page, packed, piece);
    return true;
}

bool tiff_page_decode(tiff_file *file, const tiff_page *page, bool planes_first,
                      const int64_t *origin, const mr_array *block, GError **error)
{
    /* Here the order is always rows, columns, samples, and `axes` leads to the block's. */
    const int axes[3] = {planes_first, planes_first + 1, planes_first ? 0 : 2};
    const int64_t step[3] = {page->piece_height, page->piece_width,
                             page->has_planes ? 1 : page->samples};
    int64_t first[3], end[3], at[3], corner[3];
    mr_array piece = {page->type, {.rank = 3}};
    for (int place = 0; place < 3; place++) {
        piece.shape.extent[axes[place]] = step[place];
        first[place] = origin[axes[place]] / step[place] * step[place];
        end[place] = origin[axes[place]] + block->shape.extent[axes[place]];
    }
    const int64_t bytes = (int64_t)mr_array_bytes(&piece);
    g_autofree char *memory = piece.data =
        file_allocate(is_packed(page) ? 2 * bytes : bytes, error);
    if (!memory)
        return false;
    for (at[2] = first[2]; at[2] < end[2]; at[2] += step[2]) {
        for (at[0] = first[0]; at[0] < end[0]; at[0] += step[0]) {
            for (at[1] = first[1]; at[1] < end[1]; at[1] += step[1]) {
                if (!decode_piece(file, page, at, &piece, is_packed(page) ? memory + bytes : NULL,
                                  error))
                    return false;
                for (int place = 0; place < 3; place++)
                    corner[axes[place]] = at[place];
                copy_overlap(block, origin, &piece, corner);
            }
        }
    }
    return true;
}
