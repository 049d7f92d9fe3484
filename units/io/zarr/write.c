/* Writing a Zarr array, or an OME image with its pyramid. The documents come last, so that even the
 * hidden folder of a run that was killed holds nothing that opens. */
#include "units/io/zarr/zarr.h"

#include "units/io/npy.h"

enum { SMALLEST_SIDE = 512 }; /* longer ones are halved, unless the workflow gives the levels */

const char *const zarr_types[MR_TYPE_COUNT] = {
    "bool",   "uint8", "int8",    "uint16",  "int16",   "uint32",    "int32",
    "uint64", "int64", "float16", "float32", "float64", "complex64", "complex128",
};

typedef struct {
    char *folder;
    JsonObject *document;
    zarr_array array;
} zarr_level;

typedef struct {
    zarr_level *first;
    int64_t written; /* elements */
} zarr_writer;

static bool choose_codec(const file_writer *writer, codec_chain *chain, GError **error)
{
    const compression_kind kind = writer->options.compression;
    const bool is_blosc = kind == COMPRESS_BLOSC || kind == COMPRESS_BITSHUFFLE;
    *chain = (codec_chain){kind != COMPRESS_NONE};
    chain->steps[0] = (codec){is_blosc                ? CODEC_BLOSC
                              : kind == COMPRESS_GZIP ? CODEC_GZIP
                                                      : CODEC_ZSTD,
                              (int)mr_type_size(writer->type), 0, kind == COMPRESS_BITSHUFFLE};
    /* The others have checksums of their own. */
    if (is_blosc && writer->options.version != 2)
        chain->steps[chain->count++] = (codec){CODEC_CRC32C};
    return !chain->count ||
           (codec_check(chain->steps->kind, error) &&
            choose_level(writer, is_blosc ? 5 : 1, chain->steps->kind == CODEC_ZSTD ? 22 : 9,
                         &chain->steps->level, error));
}

#define BYTES_CODEC "{\"name\": \"bytes\", \"configuration\": {\"endian\": \"little\"}}"
#define CRC32C_CODEC "{\"name\": \"crc32c\"}"

static void put_codec(GString *text, const codec *step, bool is_old)
{
    const char *name = step->kind == CODEC_BLOSC  ? "blosc"
                       : step->kind == CODEC_GZIP ? "gzip"
                                                  : "zstd";
    g_string_append_printf(
        text, is_old ? "{\"id\": \"%s\", " : "{\"name\": \"%s\", \"configuration\": {", name);
    if (step->kind != CODEC_BLOSC)
        g_string_append_printf(text, "\"level\": %d%s", step->level,
                               step->kind == CODEC_ZSTD && !is_old ? ", \"checksum\": true" : "");
    else
        g_string_append_printf(text, "\"cname\": \"lz4\", \"clevel\": %d, \"blocksize\": 0, ",
                               step->level);
    if (step->kind == CODEC_BLOSC && is_old)
        g_string_append_printf(text, "\"shuffle\": %d", 1 + step->shuffles_bits);
    else if (step->kind == CODEC_BLOSC)
        g_string_append_printf(text, "\"shuffle\": \"%sshuffle\", \"typesize\": %d",
                               step->shuffles_bits ? "bit" : "", step->width);
    g_string_append(text, is_old ? "}" : "}}");
}

static void put_layout_2(GString *text, const chunked_array *array, bool is_nested)
{
    g_string_append_printf(
        text,
        "\"dtype\": \"%s\", \"chunks\": %s, \"order\": \"C\", \"filters\": null, "
        "\"dimension_separator\": \"%c\", \"compressor\": %s",
        numpy_type_code(array->type).text, mr_shape_text(array->chunk).text, is_nested ? '/' : '.',
        array->codecs.count ? "" : "null");
    if (array->codecs.count)
        put_codec(text, array->codecs.steps, true);
}

static void put_layout_3(GString *text, const chunked_array *array, mr_shape shard)
{
    g_string_append_printf(
        text,
        "\"node_type\": \"array\", \"data_type\": \"%s\", \"chunk_grid\": {\"name\": \"regular\", "
        "\"configuration\": {\"chunk_shape\": %s}}, \"chunk_key_encoding\": {\"name\": "
        "\"default\", "
        "\"configuration\": {\"separator\": \"/\"}}, \"codecs\": [",
        zarr_types[array->type], mr_shape_text(shard.rank ? shard : array->chunk).text);
    if (shard.rank)
        g_string_append_printf(
            text,
            "{\"name\": \"sharding_indexed\", \"configuration\": {\"chunk_shape\": "
            "%s, \"index_location\": \"end\", \"index_codecs\": [" BYTES_CODEC ", " CRC32C_CODEC
            "], \"codecs\": [",
            mr_shape_text(array->chunk).text);
    g_string_append(text, BYTES_CODEC);
    if (array->codecs.count)
        put_codec(g_string_append(text, ", "), array->codecs.steps, false);
    g_string_append(text, array->codecs.count > 1 ? ", " CRC32C_CODEC "]" : "]");
    g_string_append(text, shard.rank ? "}}]" : "");
}

static bool choose_layout(const file_writer *writer, chunked_array *array, GError **error)
{
    const mr_shape shard = writer->options.shards;
    if (shard.rank && writer->options.version == 2)
        return file_fail(error, "Zarr 2 has no shards");
    if (shard.rank && shard.rank != writer->shape.rank)
        return file_fail(error, "`shards` is %s, but the array is %s", mr_shape_text(shard).text,
                         mr_shape_text(writer->shape).text);
    if (!choose_chunk(writer, &array->chunk, error))
        return false;
    for (int axis = 0; axis < shard.rank && !writer->options.chunks.rank; axis++)
        while (shard.extent[axis] % array->chunk.extent[axis])
            array->chunk.extent[axis]--;
    return choose_codec(writer, &array->codecs, error);
}

static void level_free(zarr_level *self)
{
    zarr_detach(&self->array);
    g_clear_pointer(&self->document, json_object_unref);
    g_free(self->folder);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zarr_level, level_free)

/* An array is written just as its document would be read. */
static zarr_level *level_new(const file_writer *writer, int number, GError **error)
{
    const bool is_image = writer->options.flavour == FLAVOUR_OME,
               is_old = writer->options.version == 2;
    chunked_array layout = {writer->type, writer->shape};
    if (!choose_layout(writer, &layout, error))
        return NULL;
    for (int axis = layout.shape.rank - 2; number > 0 && axis < layout.shape.rank; axis++)
        layout.shape.extent[axis] = ((layout.shape.extent[axis] - 1) >> number) + 1;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "{\"zarr_format\": %d, \"shape\": %s, \"fill_value\": %s, ",
                    is_old ? 2 : 3, mr_shape_text(layout.shape).text,
                    mr_type_is_complex(layout.type) ? "[0.0, 0.0]"
                    : layout.type == MR_BOOL        ? "false"
                                                    : "0");
    if (is_old)
        put_layout_2(text, &layout, is_image);
    else
        put_layout_3(text, &layout, writer->options.shards);
    g_autoptr(zarr_level) self = g_new0(zarr_level, 1);
    self->document = notes_parse_object(g_string_append_c(text, '}')->str, error);
    if (!self->document || !zarr_parse(self->document, &self->array, error))
        return NULL;
    self->array.chunks.codecs = layout.codecs;
    self->folder =
        g_strdup_printf(is_image ? "%s/%d" : "%s", writer->path ? writer->path : "", number);
    zarr_attach(&self->array, self->folder);
    return g_steal_pointer(&self);
}

bool zarr_accept(const file_writer *writer, mr_shape *grain, G_GNUC_UNUSED char **warning,
                 GError **error)
{
    char letters[MR_MAX_RANK + 1];
    const bool is_image = writer->options.flavour == FLAVOUR_OME;
    if (is_image && !microscope_letters(writer->axes, writer->shape.rank, letters, error))
        return false;
    if (is_image && !letters_follow(letters, "tczyx"))
        return file_fail(
            error, "OME-Zarr's axes come in the order tczyx, not %s; transpose the array", letters);
    if (!is_image && writer->options.levels)
        return file_fail(error, "`levels` is for a name that ends in .ome.zarr");
    g_autoptr(zarr_level) first = level_new(writer, 0, error);
    if (first)
        *grain = zarr_file_shape(&first->array);
    return first != NULL;
}

bool zarr_begin(file_writer *writer, GError **error)
{
    zarr_writer *self = writer->state = g_new0(zarr_writer, 1);
    self->first = level_new(writer, 0, error);
    /* Guests may write all of its slabs, and each would start with fresh memory. */
    if (self->first)
        chunked_wake(&self->first->array.chunks);
    return self->first != NULL;
}

bool zarr_reopen(file_writer *writer, GError **error)
{
    if (!zarr_is_node(writer->path))
        return file_fail(error, "it has lost rows that earlier passes wrote");
    const bool is_begun = zarr_begin(writer, error);
    ((zarr_writer *)writer->state)->written =
        writer->kept_rows * mr_shape_span(writer->shape, 1, writer->shape.rank);
    return is_begun;
}

/* A slab without data has been stored by another process. */
bool zarr_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error)
{
    zarr_writer *self = writer->state;
    if (slab->data && mr_shape_count(slab->shape) > 0 &&
        !zarr_store(&self->first->array, origin, slab, error))
        return false;
    self->written += mr_shape_count(slab->shape);
    return true;
}

static bool save_document(const char *folder, const char *name, JsonObject *document,
                          GError **error)
{
    g_autofree char *text = notes_print_object(document);
    return zarr_save(folder, name, &(byte_span){(uint8_t *)text, strlen(text)}, 1, error);
}

static bool save_node(const char *folder, JsonObject *document, JsonObject *notes, GError **error)
{
    if (note_number(notes_get(document, "zarr_format"), 0) == 2)
        return save_document(folder, ".zattrs", notes, error) &&
               save_document(folder, notes_get(document, "shape") ? ".zarray" : ".zgroup", document,
                             error);
    json_object_set_object_member(document, "attributes", json_object_ref(notes));
    return save_document(folder, "zarr.json", document, error);
}

/* Version 2 has names only by xarray's custom, which needs all of them. */
static bool save_array(const file_writer *writer, const zarr_level *level, const char *letters,
                       JsonObject *notes, GError **error)
{
    g_autoptr(JsonArray) names = json_array_new();
    int named = 0;
    for (int axis = 0; axis < writer->shape.rank; axis++) {
        const char letter[] = {letters ? letters[axis] : '\0', '\0'};
        const char *name = letters ? letter : writer->axes[axis].name;
        json_array_add_element(names, note_of_text(*name ? name : NULL));
        named += *name != '\0';
    }
    if (named && writer->options.version != 2)
        json_object_set_array_member(level->document, "dimension_names", json_array_ref(names));
    else if (named && named == writer->shape.rank)
        json_object_set_array_member(notes, "_ARRAY_DIMENSIONS", json_array_ref(names));
    return save_node(level->folder, level->document, notes, error);
}

static bool save_image(const file_writer *writer, zarr_writer *self, GError **error)
{
    char letters[MR_MAX_RANK + 1];
    if (!microscope_letters(writer->axes, writer->shape.rank, letters, error))
        return false;
    const int64_t *sides = writer->shape.extent + writer->shape.rank - 2;
    int levels = MAX(writer->options.levels, 1);
    while (!writer->options.levels &&
           (MAX(sides[0], sides[1]) - 1) >> (levels - 1) >= SMALLEST_SIDE)
        levels++;
    g_autoptr(JsonObject) own = json_object_new(), notes = json_object_new();
    for (int number = 1; number <= levels; number++) {
        g_autoptr(zarr_level) larger = g_steal_pointer(&self->first);
        if (!save_array(writer, larger, letters, own, error) ||
            (number < levels && (!(self->first = level_new(writer, number, error)) ||
                                 !pyramid_halve(&larger->array, &self->first->array, error))))
            return false;
    }
    notes_add(notes, writer->attributes);
    if (writer->record)
        json_object_set_object_member(notes, RECORD_NAME, json_object_ref(writer->record));
    ome_describe(writer, letters, levels, notes);
    g_autoptr(JsonObject) group = notes_parse_object(
        writer->options.version == 2 ? "{\"zarr_format\": 2}"
                                     : "{\"zarr_format\": 3, \"node_type\": \"group\"}",
        NULL);
    return save_node(writer->path, group, notes, error);
}

bool zarr_end(file_writer *writer, GError **error)
{
    g_autofree zarr_writer *self = writer->state;
    if (!self)
        return false;
    g_autoptr(JsonObject) notes = file_notes(writer);
    /* Without `error`, the run has failed or was stopped. */
    const bool is_saved =
        error && self->first &&
        (self->written == mr_shape_count(writer->shape) || file_fail(error, "a part is missing")) &&
        (writer->options.flavour == FLAVOUR_OME
             ? save_image(writer, self, error)
             : save_array(writer, self->first, NULL, notes, error));
    g_clear_pointer(&self->first, level_free);
    return is_saved;
}
