/* The TIFF format: its table, and libtiff's messages. */
#include "units/io/tiff/common.h"

static int note_error(G_GNUC_UNUSED TIFF *library, void *data, G_GNUC_UNUSED const char *module,
                      const char *format, va_list arguments)
{
    tiff_file *file = data;
    if (file && !*file->cause)
        g_vsnprintf(file->cause, sizeof file->cause, format, arguments);
    return 1;
}

static TIFF *open_quietly(tiff_file *file, int descriptor, const char *mode)
{
#if TIFFLIB_VERSION >= 20221213
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, note_error, NULL);
    TIFF *library = TIFFFdOpenExt(descriptor, "TIFF", mode, options);
    TIFFOpenOptionsFree(options);
    return library;
#else
    /* Before 4.5, handlers belong to the whole process and cannot tell one file from another. */
    (void)file;
    (void)note_error;
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    return TIFFFdOpen(descriptor, "TIFF", mode);
#endif
}

bool tiff_attach(tiff_file *file, int descriptor, const char *mode, GError **error)
{
    file->library = open_quietly(file, descriptor, mode);
    return file->library || tiff_fail(file, error);
}

void tiff_detach(tiff_file *file)
{
    g_clear_pointer(&file->library, TIFFCleanup);
    codec_space_clear(&file->space);
    file->space = (codec_space){0};
}

bool tiff_fail(const tiff_file *file, GError **error)
{
    return *file->cause ? file_fail(error, "it is truncated or damaged (%s)", file->cause)
                        : file_fail(error, "it is truncated or damaged");
}

uint16_t tiff_sample_format(mr_type type)
{
    if (mr_type_is_complex(type))
        return SAMPLEFORMAT_COMPLEXIEEEFP;
    if (!mr_type_is_integer(type))
        return SAMPLEFORMAT_IEEEFP;
    return *mr_type_name(type) == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

const file_format tiff_format = {
    .name = "TIFF",
    .endings = TIFF_ENDINGS,
    .open = tiff_open,
    .read = tiff_read,
    .close = tiff_close,
    .list_series = tiff_list_series,
    .keeps_attributes = true,
    .settings = "compression level imagej",
    .accept = tiff_accept,
    .begin = tiff_begin,
    .write = tiff_write,
    .end = tiff_end,
};
