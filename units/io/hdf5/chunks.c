/* Compressed datasets. The library would run their filters on one thread, under its lock, and has
 * few of them. So it only moves the stored chunks. */
#include "units/io/flat.h"
#include "units/io/hdf5/common.h"

enum {
    FILTER_BLOSC = 32001,
    FILTER_LZ4 = 32004,
    FILTER_BITSHUFFLE = 32008,
    FILTER_ZSTD = 32015,
    /* Among bitshuffle's values, which start with its version. */
    WIDTH_AT = 2,
    COMPRESSOR_AT = 4,
    WITH_LZ4 = 2,
    WITH_ZSTD = 3,
};

static bool take_filter(hid_t creation, int place, codec *step)
{
    unsigned values[8] = {0};
    const H5Z_filter_t filter = H5Pget_filter2(
        creation, place, NULL, &(size_t){G_N_ELEMENTS(values)}, values, 0, NULL, NULL);
    const unsigned width = filter == H5Z_FILTER_SHUFFLE  ? values[0]
                           : filter == FILTER_BITSHUFFLE ? values[WIDTH_AT]
                                                         : 1;
    step->width = (int)width;
    switch (filter) {
    case H5Z_FILTER_DEFLATE: step->kind = CODEC_ZLIB; break;
    case H5Z_FILTER_SHUFFLE: step->kind = CODEC_SHUFFLE; break;
    case H5Z_FILTER_FLETCHER32: step->kind = CODEC_FLETCHER32; break;
    case FILTER_BLOSC: step->kind = CODEC_BLOSC; break;
    case FILTER_LZ4: step->kind = CODEC_LZ4_BLOCKS; break;
    case FILTER_ZSTD: step->kind = CODEC_ZSTD; break;
    case FILTER_BITSHUFFLE:
        if (values[COMPRESSOR_AT] != WITH_LZ4 && values[COMPRESSOR_AT] != WITH_ZSTD)
            return false;
        step->kind =
            values[COMPRESSOR_AT] == WITH_LZ4 ? CODEC_BITSHUFFLE_LZ4 : CODEC_BITSHUFFLE_ZSTD;
        break;
    default: return false;
    }
    return width >= 1 && width <= 255 && codec_check(step->kind, NULL);
}

static bool cannot_read(GError **error)
{
    g_prefix_error(error, "cannot be read: ");
    return false;
}

static bool read_with_library(const hdf5_chunks *self, const hsize_t *corner, stored_chunk *chunk,
                              GError **error)
{
    uint32_t skipped = 0;
#if H5_VERSION_GE(2, 0, 0)
    const herr_t status = H5Dread_chunk2(self->dataset, H5P_DEFAULT, corner, &skipped,
                                         chunk->memory.data, &chunk->size);
#else
    const herr_t status =
        H5Dread_chunk(self->dataset, H5P_DEFAULT, corner, &skipped, chunk->memory.data);
#endif
    chunk->skipped = skipped;
    return status >= 0 || hdf5_fail(error);
}

/* Gives the chunk its memory. It is read too, unless it gets an `address`. */
static bool find(const hdf5_chunks *self, const hsize_t *corner, stored_chunk *chunk,
                 haddr_t *address, GError **error)
{
    hsize_t size = 0, listed = 0;
    HDF5_LOCKED;
    if (H5Dget_chunk_storage_size(self->dataset, corner, &size) < 0 || size == 0)
        return (chunk->is_missing = self->has_holes) || file_fail(error, "cannot be found");
    if (size > 2 * codec_bound(mr_array_bytes(&(mr_array){self->array.type, self->array.chunk})))
        return file_fail(error, "is damaged: it is far larger than its elements");
    if (!span_reserve(&chunk->memory, chunk->size = size, NULL))
        return file_fail(error, "is too large for the memory that is left");
    if (self->descriptor >= 0 &&
        H5Dget_chunk_info_by_coord(self->dataset, corner, &chunk->skipped, address, &listed) >= 0 &&
        listed == size && *address < INT64_MAX)
        return true;
    *address = HADDR_UNDEF;
    return read_with_library(self, corner, chunk, error) || cannot_read(error);
}

static bool fetch(void *user, const int64_t *place, stored_chunk *chunk, GError **error)
{
    hdf5_chunks *self = user;
    hsize_t corner[MR_MAX_RANK];
    haddr_t address = HADDR_UNDEF;
    for (int axis = 0; axis < self->array.chunk.rank; axis++)
        corner[axis] = place[axis] * self->array.chunk.extent[axis];
    return find(self, corner, chunk, &address, error) &&
           (address == HADDR_UNDEF ||
            read_bytes(&self->descriptor, chunk->memory.data, (int64_t)chunk->size,
                       (int64_t)address, error) ||
            cannot_read(error));
}

/* The library's own, for reading chunks outside its lock, or -1. It searches its whole index for an
 * address, which only large chunks repay. And some of its releases give wrong ones after a user
 * block, or where an inner axis can grow. */
static int descriptor_for(hid_t dataset, const chunked_array *array)
{
    enum { BYTES_FOR_AN_ENTRY = 256 };
    int64_t first[MR_MAX_RANK] = {0};
    hsize_t most[MR_MAX_RANK], user_block = 1;
    g_auto(hdf5_handle) space = H5Dget_space(dataset);
    g_auto(hdf5_handle) file = H5Iget_file_id(dataset);
    g_auto(hdf5_handle) creation = H5Fget_create_plist(file);
    g_auto(hdf5_handle) access = H5Fget_access_plist(file);
    const int64_t count = mr_shape_count(chunk_grid(array->chunk, first, array->shape, first));
    const int64_t bytes = (int64_t)mr_array_bytes(&(mr_array){array->type, array->chunk});
    void *handle = NULL;
    const bool is_plain =
        count <= bytes / BYTES_FOR_AN_ENTRY &&
        H5Sget_simple_extent_ndims(space) == array->shape.rank &&
        H5Sget_simple_extent_dims(space, NULL, most) > 0 &&
        memcmp(most + 1, array->shape.extent + 1, (array->shape.rank - 1) * sizeof *most) == 0 &&
        H5Pget_userblock(creation, &user_block) >= 0 && user_block == 0 &&
        H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, access, &handle) >= 0;
    return is_plain ? *(int *)handle : -1;
}

static char *name_chunk(void *user, const int64_t *place)
{
    mr_shape corner = ((const hdf5_chunks *)user)->array.chunk;
    for (int axis = 0; axis < corner.rank; axis++)
        corner.extent[axis] *= place[axis];
    return g_strdup_printf("at %s", mr_shape_text(corner).text);
}

bool hdf5_chunks_open(hdf5_chunks *self, hid_t dataset, hid_t creation, mr_type type,
                      mr_shape shape)
{
    *self = (hdf5_chunks){{type, shape, shape, .user = self, .fetch = fetch, .name = name_chunk},
                          dataset};
    chunked_array *array = &self->array;
    g_auto(hdf5_handle) stored = H5Dget_type(dataset);
    const int count = H5Pget_nfilters(creation);
    unsigned options = 0; /* may say that the chunks at the edges are not filtered */
    if (H5Pget_layout(creation) != H5D_CHUNKED || count < 0 || count > MOST_CODECS ||
        !hdf5_is_as_in_memory(stored, &array->big_endian) ||
        H5Pget_chunk_opts(creation, &options) < 0 || options ||
        H5Pget_chunk(creation, MR_MAX_RANK, (hsize_t *)array->chunk.extent) != shape.rank ||
        mr_shape_count(array->chunk) <= 0 ||
        mr_array_bytes(&(mr_array){type, array->chunk}) > MOST_CHUNK_BYTES)
        return false;
    for (int place = 0; place < count; place++)
        if (!take_filter(creation, place, &array->codecs.steps[place]))
            return false;
    array->codecs.count = count;
    self->descriptor = descriptor_for(dataset, array);
    self->is_plain = count == 0 && self->descriptor >= 0;
    return count > 0 || self->is_plain;
}

void hdf5_chunks_close(hdf5_chunks *self)
{
    chunked_rest(&self->array);
    g_clear_pointer(&self->addresses, g_free);
}

bool hdf5_choose_chunks(const file_writer *writer, chunked_array *array, GError **error)
{
    const int width = (int)mr_type_size(writer->type);
    *array = (chunked_array){writer->type, writer->shape};
    codec_chain *chain = &array->codecs;
    const compression_kind kind = writer->options.compression;
    if (kind == COMPRESS_GZIP || kind == COMPRESS_ZSTD)
        chain->steps[chain->count++] = (codec){CODEC_SHUFFLE, width};
    codec *last = &chain->steps[chain->count];
    *last = (codec){kind == COMPRESS_GZIP    ? CODEC_ZLIB
                    : kind == COMPRESS_ZSTD  ? CODEC_ZSTD
                    : kind == COMPRESS_BLOSC ? CODEC_BLOSC
                                             : CODEC_BITSHUFFLE_LZ4,
                    width};
    chain->count += kind > COMPRESS_NONE;
    if (!choose_chunk(writer, &array->chunk, error))
        return false;
    for (int axis = writer->options.grows; axis < array->chunk.rank; axis++)
        array->chunk.extent[axis] = MIN(array->chunk.extent[axis], writer->shape.extent[axis]);
    return !chain->count || (codec_check(last->kind, error) &&
                             choose_level(writer, kind == COMPRESS_BLOSC ? 5 : 1,
                                          kind == COMPRESS_ZSTD ? 22 : 9, &last->level, error));
}

void hdf5_set_chunks(hid_t creation, const chunked_array *array)
{
    H5Pset_chunk(creation, array->chunk.rank, (const hsize_t *)array->chunk.extent);
    const unsigned bytes = (unsigned)mr_array_bytes(&(mr_array){array->type, array->chunk});
    for (int place = 0; place < array->codecs.count; place++) {
        const codec *step = &array->codecs.steps[place];
        const unsigned width = step->width, level = step->level;
        const unsigned blosc[] = {2, 2, width, bytes, level, 1, 1}; /* bytes shuffled, and LZ4 */
        const unsigned bitshuffle[] = {0, 4, width, 0, WITH_LZ4};
        if (step->kind == CODEC_SHUFFLE) {
            H5Pset_shuffle(creation);
        } else if (step->kind == CODEC_ZLIB) {
            H5Pset_deflate(creation, level);
        } else if (step->kind == CODEC_ZSTD) {
            H5Pset_filter(creation, FILTER_ZSTD, H5Z_FLAG_OPTIONAL, 1, &level);
        } else if (step->kind == CODEC_BLOSC) {
            H5Pset_filter(creation, FILTER_BLOSC, H5Z_FLAG_OPTIONAL, G_N_ELEMENTS(blosc), blosc);
        } else {
            /* Where the plugin is installed, it puts the first values before those that it gets. */
            const size_t first = H5Zfilter_avail(FILTER_BITSHUFFLE) > 0 ? WIDTH_AT + 1 : 0;
            H5Pset_filter(creation, FILTER_BITSHUFFLE, H5Z_FLAG_OPTIONAL,
                          G_N_ELEMENTS(bitshuffle) - first, bitshuffle + first);
        }
    }
}
