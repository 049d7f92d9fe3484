/* A dataset that is open for reading, with the datasets and files that its data comes from.
 *
 * The library gives zeros for all that it cannot find, says nothing, and keeps every source of a
 * virtual dataset open. So it is only asked for what one dataset stores, and the rest is done here.
 * The functions take the library's lock themselves, unless they are given one of its handles. */
#pragma once

#include "units/io/hdf5/common.h"
#include "units/io/hdf5/lattice.h"

typedef struct hdf5_array hdf5_array;
typedef struct stored_data stored_data;

/* Room for one element of any type. */
typedef struct {
    double parts[2];
} any_element;

/* What a dataset shares with its sources. */
typedef struct {
    hdf5_array *top;
    GHashTable *arrays; /* by path and name */
    GHashTable *files;  /* the path of each that the data depends on */
    GQueue awake;       /* the arrays that hold a file open, the last one used first */
    bool has_fill;      /* the user's, in the type of `top` */
    any_element fill;

    int depth; /* this and the rest are for opening */
    char *last_path;
    hid_t last_file;
} hdf5_tree;

/* Elements of a virtual dataset, and those of a source that they show, in the same C order. */
typedef struct {
    lattice here, there;
    hdf5_array *source;
} mapping;

struct hdf5_array {
    hdf5_tree *tree;
    char *path, *name; /* as they were asked for */
    char *holder;      /* the file that it is in, which a link makes another */
    char *absence;     /* why it is not there; the rest is then not set */
    mr_type type;
    mr_shape shape, grain;
    bool has_holes; /* elements that it does not store or map */
    bool has_fill;  /* the file sets a value for them */
    any_element fill;
    GArray *mappings;    /* if it is virtual */
    bool splits_chunks;  /* a mapping takes only a piece of each of its source's chunks */
    stored_data *stored; /* if it is not virtual */
};

/* A search for elements that are not there. Returns false once `found` has. */
typedef struct {
    bool is_for_filled; /* for those that their file has a value for, in place of the others */
    bool (*found)(const box *gap, const char *cause, void *data);
    void *data;
} gap_search;

/* ---- array.c. The messages of opening go on from a dataset's name: "holds text". */

/* A dataset that does not exist is no error, but has an `absence`. */
hdf5_tree *tree_open(hid_t file, const char *path, const char *name, GError **error);
void tree_free(hdf5_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hdf5_tree, tree_free)
bool tree_set_fill(hdf5_tree *tree, double value, GError **error);
void tree_add_file(hdf5_tree *tree, const char *path);

hdf5_array *array_open_source(hdf5_array *owner, const char *file_name, const char *name,
                              GError **error);
/* `block` has the type of the tree's top. Whether holes may be read is for the caller to settle. */
bool array_read(hdf5_array *self, const int64_t *origin, const mr_array *block, GError **error);
bool array_find_gaps(hdf5_array *self, const box *region, const gap_search *search);
/* Gives a region of a block the user's fill value, or else this array's. */
void array_fill(const hdf5_array *self, const box *region, const int64_t *origin,
                const mr_array *block);

/* ---- gaps.c. Says which frames lack data, and why; or gives NULL if none do. */
char *describe_gaps(hdf5_array *array, bool is_for_filled);

/* ---- stored.c */

/* Closes `dataset`, which is in `file` or linked from there. */
bool stored_open(hdf5_array *self, hid_t file, hid_t dataset, hid_t creation, GError **error);
void stored_free(stored_data *stored);
/* `block` has the array's own type, and what its holes get is undefined. */
bool stored_read(hdf5_array *self, const int64_t *origin, const mr_array *block, GError **error);
bool stored_find_holes(hdf5_array *self, const box *region, const gap_search *search);

/* ---- sparse.c */

typedef struct {
    hid_t dataset;
    mr_shape chunk;
    int64_t written;
} chunk_index;

/* The chunks that a region touches, as a box of their grid. */
box chunks_touched(mr_shape chunk, const box *region);
/* Both visit parts of a region. The library must never be asked to read a missing chunk: it makes
 * one up in its cache, and from then on says that it is stored. */
bool visit_written_chunks(chunk_index index, const box *region, box_visitor visit, void *data);
bool visit_missing_chunks(chunk_index index, const box *region, box_visitor visit, void *data);

/* ---- external.c: the raw files that hold a dataset's bytes, one after the other. */

GArray *external_open(hdf5_array *array, hid_t creation, int64_t element_bytes, GError **error);
/* A byte_mover, for which `file` is what external_open() gave. */
bool external_read(void *file, void *memory, int64_t bytes, int64_t offset, GError **error);
bool external_find_holes(const GArray *parts, mr_shape shape, const box *region,
                         const gap_search *search);

/* ---- pairing.c */

/* A lattice; or, if there are `boxes`, those, and `cells` is the smallest box around them. */
typedef struct {
    lattice cells;
    GArray *boxes;
} selection;

enum { MOST_PIECES = 1000000 };
/* Gives mappings without a source for two selections of equal size, or NULL if one of them has
 * more than MOST_PIECES. */
GArray *pair_selections(const selection *here, const selection *there);

/* ---- mappings.c and virtual.c */

/* Opens the sources, and sets the mappings, the grain, and the extents that follow the sources. */
bool mappings_open(hdf5_array *self, hid_t creation, GError **error);
bool virtual_has_holes(const hdf5_array *self);
bool virtual_read(hdf5_array *self, const int64_t *origin, const mr_array *block, GError **error);
bool virtual_find_gaps(hdf5_array *self, const box *region, const gap_search *search);
