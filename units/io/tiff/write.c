/* Writing an array as TIFF pages. The first page's description gives the whole shape, and programs
 * that do not know it see a plain stack. */
#include "units/io/chunked.h"
#include "units/io/flat.h"
#include "units/io/tiff/writing.h"

#include <errno.h>

enum { STRIP_BYTES = 1 << 18, DIRECTORY_BYTES = 1024 };

typedef struct {
    tiff_file file;
    page_layout layout;
    char *description;
    codec_chain codecs;
    int64_t rows; /* written so far, over all pages */
} tiff_output;

page_layout tiff_layout_of(const file_writer *writer)
{
    const mr_shape shape = writer->shape;
    const int64_t last = shape.rank ? shape.extent[shape.rank - 1] : 1;
    const char *name = shape.rank ? writer->axes[shape.rank - 1].name : "";
    const bool suits_colour = writer->type == MR_U8 || writer->type == MR_U16 ||
                              (g_str_equal(name, "s") && writer->type != MR_BOOL);
    const bool is_colour = shape.rank >= 3 && !g_str_equal(name, "x") &&
                           (last == 1 || ((last == 3 || last == 4) && suits_colour));
    page_layout layout = {.row_axis = shape.rank - 2 - is_colour, .samples = is_colour ? last : 1};
    layout.pages = mr_shape_span(shape, 0, layout.row_axis);
    layout.height = layout.row_axis >= 0 ? shape.extent[layout.row_axis] : 1;
    layout.width = shape.rank ? shape.extent[layout.row_axis + 1] : 1;
    layout.row_bytes = layout.width * layout.samples * (int64_t)mr_type_size(writer->type);
    layout.strip_rows = CLAMP(STRIP_BYTES / MAX(layout.row_bytes, 1), 1, layout.height);
    return layout;
}

static bool choose_codecs(const file_writer *writer, codec_chain *chain, GError **error)
{
    const compression_kind kind = writer->options.compression;
    *chain =
        (codec_chain){kind > COMPRESS_NONE, {{kind == COMPRESS_ZSTD ? CODEC_ZSTD : CODEC_ZLIB}}};
    if (chain->count && writer->options.flavour == FLAVOUR_IMAGEJ)
        return file_fail(error, "an ImageJ file is not compressed");
    return !chain->count ||
           ((kind <= COMPRESS_ZSTD || file_fail(error, "TIFF's compression is gzip or zstd")) &&
            codec_check(chain->steps->kind, error) &&
            choose_level(writer, 1, kind == COMPRESS_ZSTD ? 22 : 9, &chain->steps->level, error));
}

bool tiff_accept(const file_writer *writer, mr_shape *grain, char **warning, GError **error)
{
    const page_layout layout = tiff_layout_of(writer);
    if (mr_shape_count(writer->shape) == 0)
        return file_fail(error, "a TIFF file cannot hold the empty array %s; try .npy or .h5",
                         mr_shape_text(writer->shape).text);
    if (layout.height > INT32_MAX || layout.row_bytes > INT32_MAX)
        return file_fail(error, "%s is too long for the pages of a TIFF file; try .npy or .h5",
                         mr_shape_text(writer->shape).text);
    g_autoptr(GError) cause = NULL;
    g_autofree char *description = tiff_description(writer, &cause);
    if (!description || !choose_codecs(writer, &(codec_chain){0}, &cause))
        return file_fail(error, "%s", cause->message);
    if (writer->options.flavour == FLAVOUR_IMAGEJ)
        return layout.height * layout.row_bytes <= INT32_MAX ||
               file_fail(error, "ImageJ opens no page of over 2 GiB");
    /* Slabs must follow each other in the file: along the first axis that is longer than 1. */
    *grain = writer->shape;
    int axis = 0;
    while (axis < layout.row_axis && grain->extent[axis] == 1)
        axis++;
    if (axis <= layout.row_axis)
        grain->extent[axis] = axis < layout.row_axis ? 1 : layout.strip_rows;

    const mr_type type = writer->type;
    if (type == MR_I64 || type == MR_U64 || type == MR_F16 || mr_type_is_complex(type))
        *warning = g_strdup_printf("most image viewers do not open a TIFF file of %s; for them, "
                                   "cast it, as in %s(...)",
                                   mr_type_name(type),
                                   mr_type_is_complex(type) ? "abs"
                                   : type == MR_F16         ? "f32"
                                                            : "u16(...) or f32");
    return true;
}

/* libtiff does not say why a write failed, but leaves errno as the system set it. */
static bool fail_writing(const tiff_output *output, GError **error)
{
    return errno ? file_fail_errno(error) : file_fail(error, "libtiff: %s", output->file.cause);
}

bool tiff_begin(file_writer *writer, GError **error)
{
    tiff_output *output = writer->state = g_new0(tiff_output, 1);
    const page_layout layout = output->layout = tiff_layout_of(writer);
    output->description = tiff_description(writer, error);
    if (!output->description || writer->options.flavour == FLAVOUR_IMAGEJ)
        return output->description && imagej_begin(writer, output->description, error);
    choose_codecs(writer, &output->codecs, NULL);
    /* Compressing can make data a little larger. */
    const int64_t most = output->codecs.count ? UINT32_MAX / 8 * 7 : UINT32_MAX;
    const int64_t room = most - (int64_t)strlen(output->description);
    const int64_t strips = layout.height / layout.strip_rows + 1;
    const int64_t page_bytes = layout.height * layout.row_bytes + 8 * strips + DIRECTORY_BYTES;
    errno = 0;
    return tiff_attach(&output->file, writer->descriptor,
                       layout.pages > room / page_bytes ? "w8" : "w", NULL) ||
           fail_writing(output, error);
}

static void begin_page(const file_writer *writer, tiff_output *output)
{
    TIFF *library = output->file.library;
    const page_layout *layout = &output->layout;
    TIFFSetField(library, TIFFTAG_IMAGEWIDTH, (uint32_t)layout->width);
    TIFFSetField(library, TIFFTAG_IMAGELENGTH, (uint32_t)layout->height);
    TIFFSetField(library, TIFFTAG_ROWSPERSTRIP, (uint32_t)layout->strip_rows);
    TIFFSetField(library, TIFFTAG_SAMPLESPERPIXEL, (int)layout->samples);
    TIFFSetField(library, TIFFTAG_BITSPERSAMPLE,
                 writer->type == MR_BOOL ? 1 : 8 * (int)mr_type_size(writer->type));
    TIFFSetField(library, TIFFTAG_SAMPLEFORMAT, tiff_sample_format(writer->type));
    TIFFSetField(library, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(library, TIFFTAG_PHOTOMETRIC,
                 layout->samples > 1 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    if (layout->samples == 4)
        TIFFSetField(library, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
    /* tifffile takes pages to be contiguous if they all fit between the first two directories. */
    if (layout->pages > 1 && (layout->pages - 1) * layout->height * layout->row_bytes <
                                 DIRECTORY_BYTES + (int64_t)strlen(output->description))
        TIFFSetField(library, TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS);
    if (output->codecs.count)
        TIFFSetField(library, TIFFTAG_COMPRESSION,
                     output->codecs.steps->kind == CODEC_ZSTD ? COMPRESSION_ZSTD
                                                              : COMPRESSION_ADOBE_DEFLATE);
    if (output->rows == 0)
        TIFFSetField(library, TIFFTAG_IMAGEDESCRIPTION, output->description);
    if (layout->row_axis < 0)
        return;
    const double down = axis_micrometres(&writer->axes[layout->row_axis]);
    const double across = axis_micrometres(&writer->axes[layout->row_axis + 1]);
    if (MIN(down, across) > 1e4 / INT32_MAX) {
        TIFFSetField(library, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
        TIFFSetField(library, TIFFTAG_XRESOLUTION, 1e4 / across);
        TIFFSetField(library, TIFFTAG_YRESOLUTION, 1e4 / down);
    }
}

static uint8_t *pack_bits(const uint8_t *flags, int64_t rows, int64_t width, size_t *bytes)
{
    const int64_t stride = (width + 7) / 8;
    uint8_t *packed = g_try_malloc0(*bytes = rows * stride);
    for (int64_t row = 0; packed && row < rows; row++)
        for (int64_t column = 0; column < width; column++)
            packed[row * stride + column / 8] |= (*flags++ != 0) << (7 - column % 8);
    return packed;
}

typedef struct {
    byte_span bytes;
    void *memory; /* that it owns, if it is not the slab's */
    int64_t rows;
} tiff_strip;

static void clear_strip(void *strip)
{
    g_free(((tiff_strip *)strip)->memory);
}

typedef struct {
    const file_writer *writer;
    GArray *strips;
    codec_space *spaces;
} strip_job;

static bool encode_strip(int64_t number, int thread, void *data, GError **error)
{
    const strip_job *job = data;
    const tiff_output *output = job->writer->state;
    tiff_strip *strip = &g_array_index(job->strips, tiff_strip, number);
    byte_span *bytes = &strip->bytes;
    if (job->writer->type == MR_BOOL)
        bytes->data = strip->memory =
            pack_bits(bytes->data, strip->rows, output->layout.width, &bytes->size);
    if (!bytes->data)
        return file_fail(error, "there is not enough memory");
    if (!output->codecs.count)
        return true;
    if (!codec_encode(&output->codecs, &job->spaces[thread], bytes, error))
        return false;
    g_free(strip->memory);
    strip->memory = file_allocate((int64_t)bytes->size, error);
    if (strip->memory)
        bytes->data = memcpy(strip->memory, bytes->data, bytes->size);
    return strip->memory != NULL;
}

static GArray *encode_strips(const file_writer *writer, const mr_array *slab, GError **error)
{
    const tiff_output *output = writer->state;
    const page_layout *layout = &output->layout;
    g_autoptr(GArray) strips = g_array_new(FALSE, FALSE, sizeof(tiff_strip));
    g_array_set_clear_func(strips, clear_strip);
    for (int64_t row = 0; row * layout->row_bytes < (int64_t)mr_array_bytes(slab);) {
        const int64_t rows =
            MIN(layout->strip_rows, layout->height - (output->rows + row) % layout->height);
        const tiff_strip strip = {
            {(uint8_t *)slab->data + row * layout->row_bytes, rows * layout->row_bytes},
            NULL,
            rows};
        g_array_append_val(strips, strip);
        row += rows;
    }
    const int threads = output->codecs.count ? mr_core_count() : 1;
    g_autofree codec_space *spaces = g_new0(codec_space, threads);
    const bool is_done = work_on_items(strips->len, threads, encode_strip,
                                       &(strip_job){writer, strips, spaces}, error);
    for (int thread = 0; thread < threads; thread++)
        codec_space_clear(&spaces[thread]);
    return is_done ? g_steal_pointer(&strips) : NULL;
}

static bool write_strip(const file_writer *writer, tiff_output *output, const tiff_strip *strip)
{
    TIFF *library = output->file.library;
    const page_layout *layout = &output->layout;
    const int64_t row = output->rows % layout->height;
    if (row == 0)
        begin_page(writer, output);
    output->rows += strip->rows;
    return (output->codecs.count ? TIFFWriteRawStrip : TIFFWriteEncodedStrip)(
               library, row / layout->strip_rows, strip->bytes.data, (tmsize_t)strip->bytes.size) >=
               0 &&
           (row + strip->rows < layout->height || TIFFWriteDirectory(library));
}

bool tiff_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error)
{
    if (writer->options.flavour == FLAVOUR_IMAGEJ)
        return flat_write(writer, origin, slab, error);
    g_autoptr(GArray) strips = encode_strips(writer, slab, error);
    for (guint place = 0; strips && place < strips->len; place++) {
        errno = 0;
        if (!write_strip(writer, writer->state, &g_array_index(strips, tiff_strip, place)))
            return fail_writing(writer->state, error);
    }
    return strips != NULL;
}

bool tiff_end(file_writer *writer, G_GNUC_UNUSED GError **error)
{
    g_autofree tiff_output *output = writer->state;
    tiff_detach(&output->file);
    g_free(output->description);
    return true;
}
