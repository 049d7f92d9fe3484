/* What a snapshot was made from. */
#include "engine/snapshot/origin.h"

#include "engine/snapshot/archive.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Files are known by their contents, so that they may be copied to another machine. But a scan must
 * not be read twice: what goes past this many bytes in all is known by its size and time. */
enum { CHECKSUMMED_BYTES = 256 << 20, BLOCK_BYTES = 1 << 16 };

static mr_short_text file_checksum(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return (mr_short_text){"unreadable"};
    g_autofree unsigned char *block = g_malloc(BLOCK_BYTES);
    unsigned long checksum = 0;
    for (size_t count = BLOCK_BYTES; count == BLOCK_BYTES;) {
        count = fread(block, 1, BLOCK_BYTES, file);
        checksum = crc32_z(checksum, block, count);
    }
    fclose(file);
    return checksum_text(checksum);
}

static mr_short_text sampled_checksum(const char *path)
{
    enum { SAMPLES = 16 };
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return (mr_short_text){"unreadable"};
    struct stat status; /* a store is a folder */
    const off_t size = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    const off_t step = MAX(size / SAMPLES, BLOCK_BYTES);
    g_autofree unsigned char *block = g_malloc(BLOCK_BYTES);
    unsigned long checksum = 0;
    for (off_t start = 0; start < size; start += step) {
        const ssize_t count = pread(file, block, BLOCK_BYTES, start);
        checksum = crc32_z(checksum, block, MAX(count, 0));
    }
    close(file);
    return checksum_text(checksum);
}

void origin_sample_files(const mr_workflow *workflow, GString *text)
{
    enum { MOST_FILES = 32 };
    const GPtrArray *files = workflow->files;
    for (guint place = 0; place < files->len; place += 1 + (files->len - 1) / MOST_FILES)
        g_string_append_printf(text, " %s", sampled_checksum(files->pdata[place]).text);
}

static int by_path(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

/* In the order of their paths, since the order in which units are defined may change. */
static void describe_files(JsonArray *list, GPtrArray *files)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_extend(paths, files, NULL, NULL);
    g_ptr_array_sort(paths, by_path);
    int64_t allowance = CHECKSUMMED_BYTES;
    for (guint place = 0; place < paths->len; place++) {
        const char *path = paths->pdata[place];
        if (place > 0 && g_str_equal(path, paths->pdata[place - 1]))
            continue;
        JsonObject *entry = json_add_object(list);
        json_put_text(entry, "path", path);
        struct stat status;
        if (stat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            status.st_size = 0;
        json_object_set_int_member(entry, "bytes", status.st_size);
        if (S_ISREG(status.st_mode) && status.st_size <= allowance) {
            allowance -= status.st_size;
            json_put_text(entry, "crc32", file_checksum(path).text);
        } else {
            json_object_set_int_member(entry, "modified", status.st_mtim.tv_sec);
        }
    }
}

static void describe_inputs(JsonObject *inputs, const GPtrArray *ports)
{
    for (guint place = 0; place < ports->len; place++) {
        const workflow_port *port = ports->pdata[place];
        const mr_array *array = &port->array;
        const unsigned long checksum = crc32_z(0, array->data, mr_array_bytes(array));
        g_autofree char *text =
            g_strjoin(" ", mr_type_name(array->type), mr_shape_text(array->shape).text,
                      checksum_text(checksum).text, NULL);
        json_put_text(inputs, port->name, text);
    }
}

static void describe_plugins(JsonObject *checksums, GHashTable *plugins)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, plugins);
    for (void *type, *path; g_hash_table_iter_next(&each, &type, &path);)
        json_put_text(checksums, type, file_checksum(path).text);
}

JsonObject *origin_describe(const mr_workflow *workflow)
{
    JsonObject *origin = json_object_new();
    json_put_text(origin, "workflow", workflow->text_checksum);
    JsonObject *parameters = json_put_object(origin, "parameters");
    for (char **setting = workflow->settings; *setting; setting += 2)
        json_put_text(parameters, setting[0], setting[1]);
    describe_inputs(json_put_object(origin, "inputs"), workflow->inputs);
    describe_files(json_put_array(origin, "files"), workflow->files);
    describe_plugins(json_put_object(origin, "plugins"), workflow->plugins);
    return origin;
}

static bool same_text(JsonObject *saved, JsonObject *present, const char *name)
{
    return g_strcmp0(field_text(saved, name), field_text(present, name)) == 0;
}

/* The name of the first member that differs, or NULL. One that is new and empty does not. */
static const char *first_change(JsonObject *saved, JsonObject *present)
{
    g_autoptr(GList) names = field_names(present);
    for (const GList *name = names; name; name = name->next) {
        const bool is_unset =
            !field_text(saved, name->data) && g_strcmp0(field_text(present, name->data), "") == 0;
        if (!is_unset && !same_text(saved, present, name->data))
            return name->data;
    }
    return NULL;
}

static bool compare_files(JsonArray *saved, JsonArray *present, mr_error **error)
{
    if (list_length(saved) != list_length(present))
        return error_set(error, MR_INVALID, "the number of input files has changed from %u to %u",
                         list_length(saved), list_length(present));
    for (guint place = 0; place < list_length(present); place++) {
        JsonObject *then = list_object(saved, place), *now = list_object(present, place);
        if (field_integer(then, "bytes") != field_integer(now, "bytes") ||
            field_integer(then, "modified") != field_integer(now, "modified") ||
            !same_text(then, now, "crc32"))
            return error_set(error, MR_INVALID, "the input file '%s' has changed",
                             field_text(now, "path"));
    }
    return true;
}

bool origin_compare(JsonObject *saved, JsonObject *present, GStrv resumes, mr_error **error)
{
    const char *text = field_text(saved, "workflow") ? field_text(saved, "workflow") : "";
    if (!same_text(saved, present, "workflow") &&
        !g_strv_contains((const char *const *)resumes, text))
        return error_set(error, MR_INVALID,
                         "the workflow's text has changed; if it still computes the same, add the "
                         "line `resumes: %.64s`",
                         text);
    JsonObject *then = field_object(saved, "parameters");
    JsonObject *now = field_object(present, "parameters");
    const char *name = first_change(then, now);
    if (name)
        return error_set(
            error, MR_INVALID, "the parameter '%s' has changed from '%.200s' to '%.200s'", name,
            field_text(then, name) ? field_text(then, name) : "", field_text(now, name));
    name = first_change(field_object(saved, "inputs"), field_object(present, "inputs"));
    if (name)
        return error_set(error, MR_INVALID, "the input '%s' has changed", name);
    /* The first release did not note them. */
    then = field_object(saved, "plugins");
    name = then ? first_change(then, field_object(present, "plugins")) : NULL;
    if (name)
        return error_set(error, MR_INVALID, "the plugin with the unit type '%s' has changed", name);
    return compare_files(field_list(saved, "files"), field_list(present, "files"), error);
}
