/* The steps in reading TIFF. A file's directories make up one series or several, as its
 * descriptions say, and the pages of the chosen series are then looked up, to make a stack. */
#pragma once

#include "units/io/tiff/common.h"

/* The `dataset` that stands for a file's pages, whatever its descriptions say. */
#define ALL_PAGES "pages"
#define OR_TAKE_PAGES "; dataset: " ALL_PAGES " reads the file's pages as a plain stack"

/* ---- Files */

typedef struct {
    uint64_t offset;
    tiff_page page;
    bool is_readable;
    bool is_aside;     /* a thumbnail or a mask */
    char *description; /* NULL unless it may be tifffile's */
    int64_t metamorph_planes;
} tiff_directory;

typedef struct {
    char *path;
    int descriptor;
    int64_t size;
    bool big_endian;
    tiff_file file;
    char *description;   /* of the first directory */
    GArray *directories; /* NULL until it is surveyed */
} tiff_source;

bool tiff_is_imagej(const char *description);

tiff_source *tiff_source_open(const char *path, GError **error);
bool tiff_source_survey(tiff_source *source, GError **error);
void tiff_source_free(tiff_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tiff_source, tiff_source_free)

static inline const tiff_directory *directory_at(const tiff_source *source, int64_t number)
{
    return &g_array_index(source->directories, tiff_directory, number);
}

/* ---- Series */

/* Pages that follow each other both in a file and in a series. */
typedef struct {
    int64_t position;     /* in the series */
    int64_t first, count; /* of the directories. A count of -1 stands for all */
    char *path;           /* NULL for the file that was opened */
    char *uuid;           /* that the other file must have, or NULL */
} tiff_run;

typedef struct {
    char *name; /* may be NULL */
    mr_shape shape;
    int64_t pages;
    GArray *runs;
    mr_axis axes[MR_MAX_RANK], row, column; /* those that count pages, and a page's own */
    JsonObject *notes;                      /* may be NULL */
    bool is_ome, is_shaped;                 /* these two may have colours before the rows */
    bool may_follow; /* the pages may follow the first one without directories of their own */
} tiff_series;

/* Adds a series without runs to a list that owns it. */
tiff_series *tiff_series_add(GPtrArray *list, mr_shape shape, int64_t pages);

/* The series of a surveyed file: at least one, and each page is in one of them. `plainly` ignores
 * the descriptions. `metadata` gets the path of another file that describes them, if any does. */
GPtrArray *tiff_find_series(const tiff_source *source, bool plainly, char **metadata,
                            GError **error);
/* Adds those of OME-XML, if the file has that. */
bool tiff_add_ome_series(GPtrArray *list, const tiff_source *source, char **metadata,
                         GError **error);

/* ---- Stacks */

typedef struct {
    int64_t position;
    guint file; /* among the stack's paths */
    uint64_t directory;
    int64_t offset; /* of a plain array, or -1 */
} page_place;

/* How an array lies on pages. */
typedef struct {
    bool planes_first; /* the samples come before the rows, and not after the columns */
    mr_shape page_shape;
    int axes[3]; /* for each of the page's, the array's; -1 where the extent is 1 */
} page_axes;

/* Finds the page's axes at the end of `shape`. Gives the pages that the rest make up, or -1. */
int64_t tiff_match_axes(const tiff_page *page, mr_shape shape, page_axes *axes);

typedef struct {
    mr_shape shape;
    tiff_page first;
    page_axes layout;
    GPtrArray *paths; /* the file that was opened, and then the others that hold pages */
    GArray *places;   /* ImageJ's largest stacks have one, and the other pages follow it */
    bool is_flat;     /* which is so here */
} tiff_stack;

/* Fails unless every page of the series is there, and like the others. */
tiff_stack *tiff_stack_new(const tiff_source *source, const tiff_series *series, GError **error);
void tiff_stack_free(tiff_stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tiff_stack, tiff_stack_free)

/* Gives the reader, which has the stack's shape, its axes and attributes. */
void tiff_take_meaning(const tiff_source *source, const tiff_series *series,
                       const tiff_stack *stack, file_reader *reader);
