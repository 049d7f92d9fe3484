/* Zarr 2 and 3: a folder with a JSON document, and a file for each chunk, or each shard of them. */
#pragma once

#include "units/io/chunked.h"

/* ---- store.c */

/* An array or a group. */
typedef struct {
    char *folder;
    char *file; /* the document's path */
    JsonObject *document, *attributes;
    bool is_array;
} zarr_node;

bool zarr_is_node(const char *folder);
zarr_node *zarr_node_open(const char *folder, GError **error);
void zarr_node_free(zarr_node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zarr_node, zarr_node_free)
/* Adds the paths of the arrays within a group, from it. An OME image counts as one if `as_images`.
 */
void zarr_find_arrays(const zarr_node *group, bool as_images, GPtrArray *names);
/* The array that a dataset means, which may be NULL. For an OME image, its first level. */
zarr_node *zarr_choose(const char *folder, const char *dataset, GError **error);
bool zarr_may_replace(const char *folder, GError **error);

/* ---- metadata.c and chunks.c */

typedef struct {
    chunked_array chunks;
    mr_shape shard; /* in chunks. All ones without shards */
    bool has_shards, index_is_first, index_has_checksum;
    bool has_prefix; /* its keys start with c */
    char separator;
    double fill[2];

    const char *folder; /* the rest is set by zarr_attach() */
    GMutex lock;
    GHashTable *indices; /* of shards, by key */
} zarr_array;

/* The names of version 3. */
extern const char *const zarr_types[MR_TYPE_COUNT];

/* Of either version. Sets all but the array's functions. */
bool zarr_parse(JsonObject *document, zarr_array *array, GError **error);
bool zarr_set_fill(zarr_array *array, JsonNode *value);

/* The folder must outlast the array, which must not move. */
void zarr_attach(zarr_array *array, const char *folder);
void zarr_detach(zarr_array *array);
/* A shard, or else a chunk. */
mr_shape zarr_file_shape(const zarr_array *array);
/* The slab is made of whole files, but where the array ends. */
bool zarr_store(zarr_array *array, const int64_t *origin, const mr_array *slab, GError **error);
bool zarr_save(const char *folder, const char *key, const byte_span *parts, size_t count,
               GError **error);

/* ---- ome.c and pyramid.c */

/* A group's first multiscale image, or NULL. */
JsonObject *ome_image(const zarr_node *group);
/* What an image says of the level at `path`. False if it has none such. */
bool ome_take_axes(JsonObject *image, const char *path, int rank, mr_axis *axes);
/* Adds the attributes of a group with so many levels. */
void ome_describe(const file_writer *writer, const char *letters, int levels, JsonObject *notes);

/* Whether a level averages the one before, or takes every second pixel, as labels need. */
bool pyramid_averages(mr_type type);
/* Fills an array with one of twice its rows and columns. */
bool pyramid_halve(zarr_array *larger, zarr_array *smaller, GError **error);

/* ---- Parts of the format's table */

bool zarr_accept(const file_writer *writer, mr_shape *grain, char **warning, GError **error);
bool zarr_reopen(file_writer *writer, GError **error);
bool zarr_begin(file_writer *writer, GError **error);
bool zarr_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error);
bool zarr_end(file_writer *writer, GError **error);
