/* What a file format provides, and how the units open files through it. A format's messages give
 * the cause alone: the caller names the file. */
#pragma once

#include "units/failures.h"
#include "units/io/notes.h"

typedef struct file_format file_format;

/* What becomes of a row of a table that may or may not be data. */
typedef enum { UNCLEAR_REFUSED, UNCLEAR_READ, UNCLEAR_SKIPPED } unclear_rule;

/* What a file cannot say for itself. */
typedef struct {
    const char *dataset; /* NULL for the only one */
    mr_type type;        /* this and the next three are for raw files */
    mr_shape shape;
    int64_t offset, trailer;
    const char *const *columns; /* of a table: NULL for all, or ends with NULL */
    char decimal_mark;          /* of a table, or 0 to go by its numbers */
    unclear_rule unclear_rows;
    bool offers_fill, has_fill; /* whether the user could give a value for missing data, and did */
    double fill;
} read_options;

/* One array in a file that is open for reading. */
typedef struct {
    const file_format *format;
    char *path;
    read_options options;
    int descriptor;
    int64_t size;

    /* The format's `open` fills in the rest. */
    mr_type type;
    mr_shape shape;
    mr_shape grain; /* left alone if any region is cheap */
    mr_axis axes[MR_MAX_RANK];
    JsonObject *notes;  /* attributes, unless the format's `attributes` finds them */
    bool is_one_frame;  /* in a folder of files, though it has three axes or more */
    bool keeps_axes;    /* gets no further axis if it is alone in a folder */
    GPtrArray *sources; /* the paths of the files that hold the data, this one first */
    guint other_parts;  /* how many of the next sources would each give this same array */
    char *warning;
    int64_t offset; /* for flat_read(): where the elements start */
    bool big_endian;
    void *state;
} file_reader;

typedef enum { FLAVOUR_PLAIN, FLAVOUR_OME, FLAVOUR_IMAGEJ, FLAVOUR_STACK } file_flavour;

#define COMPRESSION_CHOICES "auto none gzip zstd blosc bitshuffle"
typedef enum {
    COMPRESS_AUTO,
    COMPRESS_NONE,
    COMPRESS_GZIP,
    COMPRESS_ZSTD,
    COMPRESS_BLOSC,
    COMPRESS_BITSHUFFLE
} compression_kind;

/* How to store an array, where a format has a choice. Zeros leave that to the format. */
typedef struct {
    file_flavour flavour;
    compression_kind compression;
    int level;
    mr_shape chunks, shards;
    int version, levels; /* of Zarr, and of its pyramid */
    bool grows;          /* later passes of a loop lengthen the first axis */
    int rate;            /* of sound */
} write_options;

/* One array on its way into a file. */
typedef struct {
    const file_format *format;
    mr_type type;
    mr_shape shape;
    const char *dataset;
    const char *const *columns; /* NULL, or ends with NULL */
    write_options options;
    mr_axis axes[MR_MAX_RANK];
    JsonObject *attributes, *record; /* the user's, and the provenance. Either may be NULL */

    const char *path; /* this and the rest are set while the file is open */
    int descriptor;
    int64_t offset;    /* for flat_write(): where the elements start */
    int64_t kept_rows; /* for `reopen`: those that will not be written again */
    void *state;
} file_writer;

/* An entry of a file that holds several arrays. */
typedef struct {
    char *name;
    char *problem; /* NULL if it can be read */
    bool is_other; /* known not to hold numbers, unlike a link that leads nowhere */
    bool is_array; /* the rest is set */
    mr_type type;
    mr_shape shape, grain;
} file_entry;

/* What an earlier file holds beside the datasets that are to go into it. */
typedef struct {
    bool holds_more;    /* anything that a new file of just those would lack */
    int64_t kept_bytes; /* all but the values that they replace */
    int64_t bytes;
    GPtrArray *others; /* if the caller sets it, it gets the names of all other datasets */
} file_remainder;

struct file_format {
    const char *name;
    const char *endings; /* in lower case, parted by spaces */

    bool (*open)(file_reader *reader, GError **error);
    /* `block` is never empty. */
    bool (*read)(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error);
    void (*close)(file_reader *reader); /* optional; follows a failed `open` too */

    /* Optional. Refuses what the format cannot hold, and widens a grain of ones to its slabs. */
    bool (*accept)(const file_writer *writer, mr_shape *grain, char **warning, GError **error);
    bool (*begin)(file_writer *writer, GError **error); /* optional */
    /* NULL if the format is only read. */
    bool (*write)(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error);
    bool (*end)(file_writer *writer, GError **error); /* optional; follows a failure too */
    /* Optional. In place of `begin`, for a file that grows: keeps the rows that it has, and gives
     * it the writer's shape. The writer's offset starts as the bytes that those rows ended at. */
    bool (*reopen)(file_writer *writer, GError **error);
    /* Optional. Whether other processes can `write` a slab of an open file, knowing its offset. */
    bool (*can_share)(const file_writer *writer);
    /* Optional. Gives a file_entry for each array that `dataset` must choose from, or none. */
    GPtrArray *(*list_series)(const char *path, GError **error);
    /* Optional. Adds those of a dataset or group, or with NULL those of the only array. */
    bool (*attributes)(const char *path, const char *dataset, JsonObject *notes, GError **error);
    bool keeps_attributes; /* on writing */
    const char *settings;  /* those of write_options that it heeds, by their names in `write` */
    bool size_varies;      /* the file may be much smaller than the array */
    bool may_be_raw;       /* other files have such endings too, so a `dtype` says that it is raw */
    bool is_aside;         /* beside frames of another format, it is left out as a log is */
    bool has_columns;      /* with names */

    /* Optional. The format of such a file while another program adds frames to it. Its `open` fails
     * with the code FILE_NOT_YET until that program is ready, and its `refresh` sets the first
     * extent to the frames that are there. */
    const file_format *growing;
    bool (*refresh)(file_reader *reader, bool *is_whole, GError **error);

    /* For formats whose file is a folder. Its readers get no descriptor. */
    bool (*is_folder)(const char *path); /* whether it is one of this format */
    bool (*may_replace)(const char *path, GError **error);

    /* For formats that hold several arrays. `list` gives file_entry items. Lists of `datasets` end
     * with NULL. */
    GPtrArray *(*list)(const char *path, GError **error);
    /* Fails unless these can go into a file and cost it nothing else. */
    bool (*examine)(const char *path, const char *const *datasets, file_remainder *rest,
                    GError **error);
    /* Copies datasets from a file that this format wrote into another, which may be empty. */
    bool (*merge)(const char *from, int to, const char *const *datasets, GError **error);

    /* For formats that arrange arrays in groups. `members` gives the full names of what is in a
     * group, which is none for anything else. `label` gives a member's attribute, or NULL if it has
     * no such text. */
    GPtrArray *(*members)(const char *path, const char *group, GError **error);
    char *(*label)(const char *path, const char *member, const char *attribute);
};

enum { FILE_NOT_YET = 1 };

extern const file_format csv_format, flac_format, gzipped_mrc_format, hdf5_format, idx_format,
    mrc_format, npy_format, npz_format, png_format, raw_format, sound_format, tiff_format,
    tsv_format, wav_format, zarr_format;
#define SOUND_ENDINGS ".aif .aiff .aifc .au .caf .w64 .rf64 .ogg .oga .opus .mp3" /* only read */
#define TIFF_ENDINGS ".tif .tiff .btf .tf2 .tf8"

/* Plugins' come first. Formats that make up a folder of frames come before those of side files. */
GPtrArray *file_formats(void);

/* A copy without those at its end, which a shell adds to the name of a folder. */
char *without_slashes(const char *path);
/* By the ending of the name, in any letter case. */
const file_format *file_format_of(const char *path, GError **error);

/* Of a regular file. The descriptor is to be closed unless it is negative, even on failure. */
bool file_open_descriptor(const char *path, int *descriptor, int64_t *size, GError **error);
file_reader *file_open(const char *path, const file_format *format, const read_options *options,
                       GError **error);
bool file_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error);
void file_close(file_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(file_reader, file_close)

/* All that a file says of a dataset, with its axes as axes_to_notes() puts them. */
JsonObject *file_attributes(const char *path, const file_format *format, const char *dataset,
                            GError **error);
/* What a writer has to say, for a format that keeps all of it as attributes. */
JsonObject *file_notes(const file_writer *writer);

/* The fewest bytes that the writer's files can take for so large an array. */
int64_t file_least_size(const file_writer *writer, mr_shape shape);
/* `path` exists, and is empty unless the format holds several arrays. */
bool file_begin(file_writer *writer, const char *path, GError **error);
/* Closes the file if it is open. `error` is NULL if the run has failed, and the file will go. */
bool file_end(file_writer *writer, GError **error);

/* A `can_share` for formats that always can. */
bool file_always(const file_writer *writer);

void file_entry_free(void *entry);

/* Deflate gives at most this many bytes for one. */
enum { BEST_DEFLATE_RATIO = 1032 };
/* Fails unless `stored` bytes, each standing for at most `ratio`, can give `claimed` bytes. */
bool file_check_claim(int64_t claimed, int64_t stored, int64_t ratio, GError **error);

mr_shape shape_of_ones(int rank);
mr_shape with_first_axis(mr_shape shape, int64_t extent);
mr_shape without_first_axis(mr_shape shape);
/* The unit's attribute `columns`, which ends with NULL; or NULL if it has none. */
const char *const *column_names(mr_unit *unit);
