/* Reading the document of a Zarr array. */
#include "units/io/zarr/zarr.h"

#include "units/io/npy.h"

#include <math.h>

enum { MOST_SHARD_CHUNKS = 1 << 24 };

static bool refuse(const char *what, JsonNode *value, GError **error)
{
    g_autofree char *shown = notes_print(value);
    return file_fail(error, "its %s, %.200s, is damaged or not known here", what, shown);
}

/* Of an object with a name and a configuration, or of the name alone. */
static const char *name_of(JsonNode *value)
{
    const char *name =
        note_text(note_object(value) ? notes_get(note_object(value), "name") : value);
    return name ? name : "";
}

static JsonNode *setting(JsonNode *value, const char *name)
{
    return notes_get(note_object(notes_get(note_object(value), "configuration")), name);
}

static bool is_text(JsonNode *value, const char *text)
{
    return g_strcmp0(note_text(value), text) == 0;
}

static const char *without_package(const char *name)
{
    return name + (g_str_has_prefix(name, "numcodecs.") ? strlen("numcodecs.") : 0);
}

static bool add_codec(codec_chain *chain, const char *name, JsonNode *width, JsonNode *whole,
                      GError **error)
{
    static const char *const names[] = {
        [CODEC_ZLIB] = "zlib",     [CODEC_GZIP] = "gzip",
        [CODEC_ZSTD] = "zstd",     [CODEC_BLOSC] = "blosc",
        [CODEC_LZ4] = "lz4",       [CODEC_SHUFFLE] = "shuffle",
        [CODEC_CRC32C] = "crc32c", [CODEC_FLETCHER32] = "fletcher32",
    };
    name = without_package(name);
    const double bytes = note_number(width, 4);
    for (size_t kind = 0; kind < G_N_ELEMENTS(names) && chain->count < MOST_CODECS; kind++) {
        if (g_strcmp0(names[kind], name) == 0 && bytes >= 1 && bytes <= 255) {
            chain->steps[chain->count++] = (codec){(codec_kind)kind, (int)bytes};
            return codec_check((codec_kind)kind, error);
        }
    }
    return refuse("codec", whole, error);
}

/* These only round the numbers that they are given, so there is nothing to undo. */
static bool only_rounds(const char *name, JsonObject *settings)
{
    name = without_package(name);
    JsonNode *stored = notes_get(settings, "astype");
    return g_str_equal(name, "bitround") ||
           (g_str_equal(name, "quantize") &&
            (!note_text(stored) || is_text(notes_get(settings, "dtype"), note_text(stored))));
}

static bool take_chunk(mr_shape *chunk, JsonNode *value, int rank, GError **error)
{
    return (note_to_shape(value, chunk) && chunk->rank == rank && mr_shape_count(*chunk) > 0) ||
           refuse("chunk shape", value, error);
}

static bool parse_2(JsonObject *document, zarr_array *self, GError **error)
{
    chunked_array *array = &self->chunks;
    const char *code = note_text(notes_get(document, "dtype"));
    if (!code || !numpy_type_parse(code, &array->type, &array->big_endian))
        return refuse("type", notes_get(document, "dtype"), error);
    array->is_permuted = is_text(notes_get(document, "order"), "F");
    for (int axis = 0; axis < array->shape.rank; axis++)
        array->order[axis] = array->shape.rank - 1 - axis;
    self->separator = is_text(notes_get(document, "dimension_separator"), "/") ? '/' : '.';
    JsonNode *filters = notes_get(document, "filters");
    for (guint place = 0; place <= note_count(filters); place++) {
        JsonNode *step = place < note_count(filters) ? note_item(filters, place)
                                                     : notes_get(document, "compressor");
        const char *name = note_text(notes_get(note_object(step), "id"));
        name = name ? name : "";
        if (step && !JSON_NODE_HOLDS_NULL(step) && !only_rounds(name, note_object(step)) &&
            !add_codec(&array->codecs, name, notes_get(note_object(step), "elementsize"), step,
                       error))
            return false;
    }
    return take_chunk(&array->chunk, notes_get(document, "chunks"), array->shape.rank, error);
}

static bool add_transposition(chunked_array *array, JsonNode *step, GError **error)
{
    mr_shape order;
    int before[MR_MAX_RANK];
    unsigned seen = 0;
    if (!note_to_shape(setting(step, "order"), &order) || order.rank != array->shape.rank)
        return refuse("codec", step, error);
    memcpy(before, array->order, sizeof before);
    for (int axis = 0; axis < order.rank; axis++) {
        const int64_t from = order.extent[axis];
        if (from >= order.rank || seen >> from & 1)
            return refuse("codec", step, error);
        seen |= 1U << from;
        array->order[axis] = array->is_permuted ? before[from] : (int)from;
    }
    return array->is_permuted = true;
}

static bool parse_codecs(chunked_array *array, JsonNode *list, GError **error)
{
    guint place = 0;
    for (JsonNode *step; !g_str_equal(name_of(step = note_item(list, place)), "bytes"); place++) {
        if (only_rounds(name_of(step), note_object(notes_get(note_object(step), "configuration"))))
            continue;
        if (!g_str_equal(name_of(step), "transpose"))
            return refuse("codec", step, error);
        if (!add_transposition(array, step, error))
            return false;
    }
    array->big_endian = is_text(setting(note_item(list, place), "endian"), "big");
    while (++place < note_count(list)) {
        JsonNode *step = note_item(list, place);
        if (!add_codec(&array->codecs, name_of(step), setting(step, "elementsize"), step, error))
            return false;
    }
    return true;
}

static bool parse_shards(zarr_array *self, JsonNode *sharding, GError **error)
{
    chunked_array *array = &self->chunks, index = {0};
    self->has_shards = true;
    self->shard = array->chunk;
    self->index_is_first = is_text(setting(sharding, "index_location"), "start");
    if (!take_chunk(&array->chunk, setting(sharding, "chunk_shape"), array->shape.rank, error) ||
        !parse_codecs(&index, setting(sharding, "index_codecs"), error))
        return false;
    self->index_has_checksum = index.codecs.count > 0 && index.codecs.steps->kind == CODEC_CRC32C;
    if (index.big_endian || index.codecs.count > self->index_has_checksum)
        return refuse("index's codec", setting(sharding, "index_codecs"), error);
    for (int axis = 0; axis < array->shape.rank; axis++) {
        if (self->shard.extent[axis] % array->chunk.extent[axis])
            return file_fail(error, "its shards are no multiple of its chunks, %s",
                             mr_shape_text(array->chunk).text);
        self->shard.extent[axis] /= array->chunk.extent[axis];
    }
    return mr_shape_count(self->shard) > MOST_SHARD_CHUNKS
               ? file_fail(error, "a shard has at most %d chunks", MOST_SHARD_CHUNKS)
               : parse_codecs(array, setting(sharding, "codecs"), error);
}

static bool parse_3(JsonObject *document, zarr_array *self, GError **error)
{
    chunked_array *array = &self->chunks;
    int type = 0;
    while (type < MR_TYPE_COUNT && !is_text(notes_get(document, "data_type"), zarr_types[type]))
        type++;
    if (type == MR_TYPE_COUNT)
        return refuse("type", notes_get(document, "data_type"), error);
    array->type = (mr_type)type;
    JsonNode *grid = notes_get(document, "chunk_grid"), *list = notes_get(document, "codecs");
    JsonNode *keys = notes_get(document, "chunk_key_encoding");
    self->has_prefix = g_str_equal(name_of(keys), "default");
    const char *separator = note_text(setting(keys, "separator"));
    self->separator = *(separator ? separator : self->has_prefix ? "/" : ".");
    if ((!self->has_prefix && !g_str_equal(name_of(keys), "v2")) ||
        (self->separator != '/' && self->separator != '.'))
        return refuse("way of naming chunks", keys, error);
    if (note_count(notes_get(document, "storage_transformers")))
        return refuse("storage transformer", notes_get(document, "storage_transformers"), error);
    if (!g_str_equal(name_of(grid), "regular"))
        return refuse("chunk grid", grid, error);
    if (!take_chunk(&array->chunk, setting(grid, "chunk_shape"), array->shape.rank, error))
        return false;
    return note_count(list) == 1 && g_str_equal(name_of(note_item(list, 0)), "sharding_indexed")
               ? parse_shards(self, note_item(list, 0), error)
               : parse_codecs(array, list, error);
}

static uint16_t half_of(double number)
{
    const uint16_t sign = signbit(number) ? 0x8000 : 0;
    if (!(fabs(number) < 65520))
        return sign | (isnan(number) ? 0x7e00 : 0x7c00);
    const int exponent = number != 0 ? MAX(ilogb(number), -14) : -14;
    return sign |
           (uint16_t)(((exponent + 14) << 10) + (int)rint(ldexp(fabs(number), 10 - exponent)));
}

/* A float may be given by its bits, as in "0x7fc00000". */
static bool put_real(void *to, size_t size, JsonNode *value)
{
    const char *text = note_text(value);
    const double number = note_number(value, 0);
    uint64_t bits = half_of(number);
    if (text && g_str_has_prefix(text, "0x"))
        bits = g_ascii_strtoull(text, NULL, 16);
    else if (number == 0 && note_number(value, 1) == 1)
        return false;
    else if (size > 2)
        memcpy(&bits, size == 4 ? (const void *)&(float){(float)number} : &number, size);
    memcpy(to, &bits, size);
    return true;
}

bool zarr_set_fill(zarr_array *array, JsonNode *value)
{
    const mr_type type = array->chunks.type;
    const size_t size = mr_type_size(type);
    array->chunks.fill = memset(array->fill, 0, sizeof array->fill);
    if (mr_type_is_complex(type) && note_count(value) == 2)
        return put_real(array->fill, size / 2, note_item(value, 0)) &&
               put_real((char *)array->fill + size / 2, size / 2, note_item(value, 1));
    if (!mr_type_is_integer(type))
        return put_real(array->fill, mr_type_is_complex(type) ? size / 2 : size, value);
    /* Integers past 2^63 come as text. */
    if (type == MR_U64 && note_text(value)) {
        guint64 wide = 0;
        const bool fits =
            g_ascii_string_to_unsigned(note_text(value), 10, 0, G_MAXUINT64, &wide, NULL);
        memcpy(array->fill, &wide, size);
        return fits;
    }
    const double number = note_number(value, NAN);
    if (!(fabs(number) <= 0x1p63) || number != rint(number))
        return false;
    const bool is_exact = json_node_get_value_type(value) == G_TYPE_INT64;
    const int64_t whole = is_exact ? json_node_get_int(value) : (int64_t)MIN(number, 0x1p62);
    memcpy(array->fill, &whole, size);
    return mr_array_real(&(mr_array){type, MR_SCALAR, array->fill}, 0) == number;
}

bool zarr_parse(JsonObject *document, zarr_array *array, GError **error)
{
    *array = (zarr_array){0};
    chunked_array *chunks = &array->chunks;
    const double version = note_number(notes_get(document, "zarr_format"), 0);
    if (version != 2 && version != 3)
        return refuse("version of Zarr", notes_get(document, "zarr_format"), error);
    JsonNode *shape = notes_get(document, "shape"), *fill = notes_get(document, "fill_value");
    if (note_count(shape) > MR_MAX_RANK)
        return file_fail(error, "it has more than %d axes", MR_MAX_RANK);
    if (!note_to_shape(shape, &chunks->shape) || mr_shape_count(chunks->shape) < 0)
        return refuse("shape", shape, error);
    array->shard = shape_of_ones(chunks->shape.rank);
    if (!(version == 2 ? parse_2 : parse_3)(document, array, error))
        return false;
    if (mr_array_bytes(&(mr_array){chunks->type, chunks->chunk}) > MOST_CHUNK_BYTES)
        return file_fail(error, "its chunks, of %s, are larger than %d MiB",
                         mr_shape_text(chunks->chunk).text, MOST_CHUNK_BYTES >> 20);
    return !fill || JSON_NODE_HOLDS_NULL(fill) || zarr_set_fill(array, fill) ||
           refuse("fill value", fill, error);
}
