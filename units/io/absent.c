/* The formats that this build leaves out. They keep their endings, so that using one says why it
 * cannot work. */
#include "units/io/format.h"
#include "units/io/has_format.h"

#if !HAS_HDF5 || !HAS_TIFF || !HAS_PNG || !HAS_SOUND
static bool refuse(const file_format *format, GError **error)
{
    g_autofree char *option = g_ascii_strdown(format->name, -1);
    return file_fail(error, "this Millrace was built without %s. Build it with -D%s=enabled",
                     format->name, option);
}

static bool refuse_reading(file_reader *reader, GError **error)
{
    return refuse(reader->format, error);
}

static bool refuse_array(const file_writer *writer, G_GNUC_UNUSED mr_shape *grain,
                         G_GNUC_UNUSED char **warning, GError **error)
{
    return refuse(writer->format, error);
}

static bool refuse_writing(file_writer *writer, G_GNUC_UNUSED const int64_t *origin,
                           G_GNUC_UNUSED const mr_array *slab, GError **error)
{
    return refuse(writer->format, error);
}
#endif

#define ABSENT .open = refuse_reading, .accept = refuse_array, .write = refuse_writing

#if !HAS_HDF5
const file_format hdf5_format = {.name = "HDF5", .endings = ".h5 .hdf5 .hdf .nxs .nx", ABSENT};
#endif
#if !HAS_TIFF
const file_format tiff_format = {.name = "TIFF", .endings = TIFF_ENDINGS, ABSENT};
#endif
#if !HAS_PNG
const file_format png_format = {.name = "PNG", .endings = ".png", ABSENT};
#endif
#if !HAS_SOUND
const file_format wav_format = {
    .name = "sound", .endings = ".wav", ABSENT, .is_aside = true, .may_be_raw = true};
const file_format flac_format = {.name = "sound", .endings = ".flac", ABSENT, .is_aside = true};
const file_format sound_format = {
    .name = "sound", .endings = SOUND_ENDINGS, ABSENT, .is_aside = true};
#endif
