/* The layout of ImageJ's files, which libtiff cannot make: ImageJ reads only the first directory,
 * and takes all pages to follow each other. The other directories come last, if they fit in 4 GiB.
 */
#include "units/io/flat.h"
#include "units/io/tiff/writing.h"

#include <math.h>

enum {
    /* Values that are too long for a directory lie between the header and the description. */
    BITS_AT = 8,
    RESOLUTIONS_AT = 16,
    DESCRIPTION_AT = 32,
    ENTRIES = 13, /* in each directory, and the description in the first */
    DIRECTORY_BYTES = 6 + 12 * ENTRIES,
};

static void put(GByteArray *out, uint32_t number, guint bytes)
{
    g_byte_array_append(out, (const guint8 *)&number, bytes);
}

static void put_entry(GByteArray *out, uint16_t tag, TIFFDataType type, int64_t count,
                      int64_t value)
{
    put(out, tag, 2);
    put(out, type, 2);
    put(out, (uint32_t)count, 4);
    put(out, (uint32_t)value, 4);
}

/* A power of ten over the spacing's digits, so that a decimal spacing is exact. */
static void put_resolution(GByteArray *out, double spacing)
{
    double scale = 1e9;
    spacing = spacing > 0 ? spacing : 1;
    while (scale > 1 && spacing * scale > INT32_MAX)
        scale /= 10;
    put(out, (uint32_t)scale, 4);
    put(out, (uint32_t)CLAMP(rint(spacing * scale), 1, INT32_MAX), 4);
}

static void put_directory(GByteArray *out, const file_writer *writer, const page_layout *layout,
                          int64_t page, const char *description, int64_t next)
{
    const int64_t bytes = layout->height * layout->row_bytes;
    const bool is_colour = layout->samples > 1;
    put(out, ENTRIES + (description != NULL), 2);
    put_entry(out, TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, layout->width);
    put_entry(out, TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, layout->height);
    put_entry(out, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, layout->samples,
              is_colour ? BITS_AT : 8 * (int64_t)mr_type_size(writer->type));
    put_entry(out, TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE);
    put_entry(out, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1,
              is_colour ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    if (description)
        put_entry(out, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, (int64_t)strlen(description) + 1,
                  DESCRIPTION_AT);
    put_entry(out, TIFFTAG_STRIPOFFSETS, TIFF_LONG, 1, writer->offset + page * bytes);
    put_entry(out, TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, layout->samples);
    put_entry(out, TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, layout->height);
    put_entry(out, TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, 1, bytes);
    put_entry(out, TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, RESOLUTIONS_AT);
    put_entry(out, TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, RESOLUTIONS_AT + 8);
    put_entry(out, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, RESUNIT_NONE);
    put_entry(out, TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, 1, tiff_sample_format(writer->type));
    put(out, (uint32_t)next, 4);
}

static bool write_later_directories(file_writer *writer, const page_layout *layout, int64_t at,
                                    GError **error)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (int64_t page = 1; page < layout->pages; page++, at += DIRECTORY_BYTES) {
        put_directory(g_byte_array_set_size(out, 0), writer, layout, page, NULL,
                      page + 1 < layout->pages ? at + DIRECTORY_BYTES : 0);
        if (!write_bytes(&writer->descriptor, out->data, out->len, at, error))
            return false;
    }
    return true;
}

bool imagej_begin(file_writer *writer, const char *description, GError **error)
{
    const page_layout layout = tiff_layout_of(writer);
    const guint length = strlen(description) + 1, first = (DESCRIPTION_AT + length + 1) / 2 * 2;
    writer->offset = (int64_t)(first + DIRECTORY_BYTES + 12 + 63) / 64 * 64;
    const int64_t end =
        (writer->offset + layout.pages * layout.height * layout.row_bytes + 1) / 2 * 2;
    const bool lists_all = layout.pages > 1 && end + layout.pages * DIRECTORY_BYTES <= UINT32_MAX;

    g_autoptr(GByteArray) out = g_byte_array_new();
    g_byte_array_append(out, (const guint8 *)"II*", 4);
    put(out, first, 4);
    for (int sample = 0; sample < 4; sample++)
        put(out, 8, 2);
    put_resolution(out, writer->axes[layout.row_axis + 1].spacing);
    put_resolution(out, writer->axes[layout.row_axis].spacing);
    g_byte_array_append(out, (const guint8 *)description, length);
    put(out, 0, first - out->len);
    put_directory(out, writer, &layout, 0, description, lists_all ? end : 0);
    return write_bytes(&writer->descriptor, out->data, out->len, 0, error) &&
           flat_reserve(writer, error) &&
           (!lists_all || write_later_directories(writer, &layout, end, error));
}
