/* One TIFF file that is open for reading, and the list of its directories. */
#include "units/io/flat.h"
#include "units/io/tiff/reading.h"

#include <unistd.h>

enum { METAMORPH_PLANES = 33629 }; /* the tag UIC2, which has an entry for each plane */

bool tiff_is_imagej(const char *description)
{
    return g_str_has_prefix(description, "ImageJ=") || g_str_has_prefix(description, "SCIFIO=");
}

/* In UTF-8, though older programs write the sign for micro in Latin-1. ImageJ's lines end in \n. */
static char *tidied(const char *given)
{
    g_autofree char *text = g_utf8_validate(given, -1, NULL)
                                ? NULL
                                : g_convert(given, -1, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
    if (!tiff_is_imagej(given))
        return g_strdup(text ? text : given);
    g_auto(GStrv) lines = g_strsplit_set(text ? text : given, "\r\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    return g_strjoinv("\n", lines);
}

tiff_source *tiff_source_open(const char *path, GError **error)
{
    g_autoptr(tiff_source) source = g_new0(tiff_source, 1);
    source->path = g_strdup(path);
    char order[2] = "";
    if (!file_open_descriptor(path, &source->descriptor, &source->size, error) ||
        !read_bytes(&source->descriptor, order, sizeof order, 0, error))
        return NULL;
    if (order[0] != order[1] || (order[0] != 'I' && order[0] != 'M')) {
        file_fail(error, "it is not a TIFF file");
        return NULL;
    }
    source->big_endian = order[0] == 'M';
    /* Neither mapped, which a file that shrinks turns into a crash, nor cut into smaller strips. */
    if (!tiff_attach(&source->file, source->descriptor, "rmc", error))
        return NULL;
    const char *text = "";
    TIFFGetField(source->file.library, TIFFTAG_IMAGEDESCRIPTION, &text);
    source->description = tidied(text);
    return g_steal_pointer(&source);
}

static int64_t metamorph_planes(TIFF *library)
{
    const TIFFField *field = TIFFFindField(library, METAMORPH_PLANES, TIFF_ANY);
    uint32_t count;
    void *entries;
    return field && TIFFFieldReadCount(field) == TIFF_VARIABLE2 &&
                   TIFFGetField(library, METAMORPH_PLANES, &count, &entries)
               ? count
               : 0;
}

static void clear_directory(void *directory)
{
    g_free(((tiff_directory *)directory)->description);
}

static bool add_directory(tiff_source *source, GError **error)
{
    TIFF *library = source->file.library;
    uint32_t kind = 0;
    const char *text = "";
    TIFFGetField(library, TIFFTAG_SUBFILETYPE, &kind);
    TIFFGetField(library, TIFFTAG_IMAGEDESCRIPTION, &text);
    tiff_directory added = {TIFFCurrentDirOffset(library),
                            .metamorph_planes = metamorph_planes(library),
                            .is_aside = kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)};
    /* What is only a thumbnail need not be readable. */
    added.is_readable =
        tiff_page_survey(&source->file, source->size, &added.page, added.is_aside ? NULL : error);
    if (!added.is_readable && !added.is_aside)
        return false;
    added.description = *text == '{' || g_str_has_prefix(text, "shape=") ? g_strdup(text) : NULL;
    g_array_append_val(source->directories, added);
    return true;
}

/* Some cameras mark whole frames as thumbnails. Those are like the first true page, if any is. */
static void reclaim_frames(GArray *directories)
{
    tiff_directory *first = (tiff_directory *)directories->data, *end = first + directories->len;
    const tiff_directory *model = first;
    while (model < end && model->is_aside)
        model++;
    const bool has_none = model == end;
    for (tiff_directory *directory = first; directory < end; directory++)
        if (directory->is_readable &&
            (has_none || tiff_pages_alike(&directory->page, &model->page)))
            directory->is_aside = false;
}

bool tiff_source_survey(tiff_source *source, GError **error)
{
    source->directories = g_array_new(FALSE, FALSE, sizeof(tiff_directory));
    g_array_set_clear_func(source->directories, clear_directory);
    while (add_directory(source, error)) {
        if (TIFFLastDirectory(source->file.library)) {
            reclaim_frames(source->directories);
            return true;
        }
        if (!TIFFReadDirectory(source->file.library))
            return tiff_fail(&source->file, error);
    }
    return false;
}

void tiff_source_free(tiff_source *source)
{
    tiff_detach(&source->file);
    if (source->descriptor >= 0)
        close(source->descriptor);
    g_clear_pointer(&source->directories, g_array_unref);
    g_free(source->description);
    g_free(source->path);
    g_free(source);
}
