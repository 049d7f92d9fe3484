/* Arrays that are stored as a grid of encoded chunks. Their regions are decoded and encoded on all
 * cores, and a format only moves the stored bytes. */
#pragma once

#include "units/io/codecs/codec.h"
#include "units/io/format.h"

typedef struct {
    byte_span memory; /* to grow with span_reserve() */
    size_t size;
    bool is_missing;
    unsigned skipped; /* see codec_decode() */
} stored_chunk;

typedef struct chunk_cache chunk_cache;

/* A chunk's `place` is in the grid. The functions run on several threads at once. */
typedef struct {
    mr_type type;
    mr_shape shape, chunk;
    codec_chain codecs;
    bool big_endian, is_permuted;
    int order[MR_MAX_RANK]; /* if so, the array's axis for each of a stored chunk's */
    const void *fill;       /* an element for missing chunks, or NULL to leave them undefined */

    void *user;
    bool (*fetch)(void *user, const int64_t *place, stored_chunk *chunk, GError **error);
    char *(*name)(void *user, const int64_t *place); /* as in "its chunk NAME is damaged" */
    chunk_cache *cache;                              /* NULL at first */
} chunked_array;

/* The chunks that a region touches: `first` gets the place of the first. */
mr_shape chunk_grid(mr_shape chunk, const int64_t *origin, mr_shape region, int64_t *first);
/* Adds the place of the item with that number in C order. */
void grid_step(mr_shape grid, int64_t number, int64_t *place);

bool chunked_read(chunked_array *self, const int64_t *origin, const mr_array *block,
                  GError **error);

/* The slab is made of whole chunks, but where the array ends. They are numbered within it. */
typedef bool (*chunk_taker)(void *user, int64_t number, const int64_t *place, byte_span bytes,
                            GError **error);
bool chunked_encode(chunked_array *self, const int64_t *origin, const mr_array *slab,
                    chunk_taker take, void *user, GError **error);
/* The same, into a list of GBytes. */
GPtrArray *chunked_encode_all(chunked_array *self, const int64_t *origin, const mr_array *slab,
                              GError **error);

/* It keeps memory for its chunks from its first use, or from waking, until it rests. It may then be
 * used again. */
void chunked_wake(chunked_array *self);
void chunked_rest(chunked_array *self);

/* The writer's `chunks`, or else a shape that streams and compresses well. */
bool choose_chunk(const file_writer *writer, mr_shape *chunk, GError **error);
/* The level of compression, or `usual` if the workflow gives none. */
bool choose_level(const file_writer *writer, int usual, int most, int *level, GError **error);

/* As mr_parallel(). Of several errors it gives the earliest item's, so that timing plays no part.
 */
typedef bool (*item_work)(int64_t item, int thread, void *data, GError **error);
bool work_on_items(int64_t count, int threads, item_work work, void *data, GError **error);
/* As many as the work is worth, if each holds an item, and all of those should not dwarf it. */
int threads_for(int64_t count, size_t item_bytes, size_t block_bytes);
