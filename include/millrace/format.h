/* Adding a file format. `read`, `write`, `attribute` and `millrace inspect` then take its files,
 * with all that they do for any other: folders and globs, numbered series, streaming, and outputs
 * that appear whole or not at all. types.h has the conventions of the whole API. */
#ifndef MILLRACE_FORMAT_H
#define MILLRACE_FORMAT_H

#include <millrace/unit.h>

/* A file that holds one array. One file's functions never run at the same time, but those of
 * different files may. */
typedef struct {
    const char *path; /* an output's is a hidden one, with another ending */
    int descriptor;   /* open, and closed by the library. An output starts empty */
    int64_t bytes;    /* the length of an input */

    /* Of an input, `open` sets these. Of an output they are given, but for `grain`. */
    mr_type type;
    mr_shape shape;
    mr_shape grain; /* see mr_task_grain(). Left alone, any block will do */
    mr_axis axes[MR_MAX_RANK];
    /* A JSON object, or NULL. An input's must last until `close`. An output's has its provenance.
     */
    const char *attributes;

    void *state; /* the format's own, and NULL at first */
} mr_file;

/* The functions give false, after mr_file_fail(). A format has `open` and `read`, or `write`, or
 * all three. The others are optional. */
typedef struct {
    size_t size;           /* sizeof(mr_file_format) */
    const char *name;      /* for messages */
    const char *endings;   /* in lower case, parted by spaces: ".edf .edf.gz" */
    bool keeps_attributes; /* of an output */
    bool size_varies;      /* a file may be much smaller than its array */

    bool (*open)(mr_file *file);
    /* Any block that is not empty, in any order. */
    bool (*read)(mr_file *file, const int64_t *origin, const mr_array *block);

    /* When the workflow loads, with no path or descriptor: refuses an array, or sets `grain`. */
    bool (*accept)(mr_file *file);
    bool (*begin)(mr_file *file);
    /* Slabs along one axis, in order. An axis whose grain is its whole extent is never cut. */
    bool (*write)(mr_file *file, const int64_t *origin, const mr_array *slab);
    bool (*end)(mr_file *file); /* after the last slab, unless the run has failed */

    void (*close)(mr_file *file); /* follows every `open` and `begin`, even one that failed */
} mr_file_format;

/* Gives the cause, before which the library puts the file's name. Returns false. */
MR_API bool mr_file_fail(mr_file *file, const char *format, ...) MR_PRINTF(2, 3);

/* For the rest of the process, and before any built-in format with the same ending. The table must
 * last as long. Adding it again changes nothing. False if it lacks something. */
MR_API bool mr_file_format_add(const mr_file_format *format);

/* As MR_PLUGIN(), for a plugin that is one format. One that has units too defines
 * mr_plugin_entry() itself, and adds its formats there. */
#define MR_FORMAT_PLUGIN(format)                                                                   \
    const mr_plugin *mr_plugin_entry(void)                                                         \
    {                                                                                              \
        static const mr_unit_type *const types[] = {NULL};                                         \
        static const mr_plugin plugin = MR_PLUGIN_OF(types);                                       \
        return mr_file_format_add(format) ? &plugin : NULL;                                        \
    }

#endif
