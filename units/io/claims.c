/* Which files a workflow reads and writes, so that no unit destroys what another needs. */
#include "units/io/claims.h"

#include <sys/stat.h>

typedef struct {
    char *unit, *dataset;
    file_target target;
} output_claim;

struct file_claims {
    GHashTable *input_paths;      /* from resolved paths to the names of units */
    GHashTable *input_identities; /* the same from identities, which hard links share */
    GArray *outputs;
};

#define ADVICE "; a write replaces the whole file, so give it another path"

static void clear_output(void *memory)
{
    output_claim *claim = memory;
    g_free(claim->unit);
    g_free(claim->dataset);
    target_clear(&claim->target);
}

static void release(void *memory)
{
    file_claims *claims = memory;
    g_hash_table_unref(claims->input_paths);
    g_hash_table_unref(claims->input_identities);
    g_array_unref(claims->outputs);
}

static file_claims *claims_of(mr_unit *unit)
{
    file_claims *claims = mr_shared(unit, "io/claims", sizeof *claims, release);
    if (!claims->outputs) {
        claims->input_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        claims->input_identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        claims->outputs = g_array_new(FALSE, FALSE, sizeof(output_claim));
        g_array_set_clear_func(claims->outputs, clear_output);
    }
    return claims;
}

/* NULL if there is no such file. */
static char *identity_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    return g_strdup_printf("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

/* The unit that reads a file, or NULL. */
static const char *reader_of(const file_claims *claims, const char *path)
{
    g_autofree char *identity = identity_of(path);
    return identity ? g_hash_table_lookup(claims->input_identities, identity) : NULL;
}

void claim_input(mr_unit *unit, const char *path)
{
    file_claims *claims = claims_of(unit);
    char *resolved = path_resolved(path), *identity = identity_of(path);
    for (guint place = 0; place < claims->outputs->len; place++) {
        const output_claim *claim = &g_array_index(claims->outputs, output_claim, place);
        if (target_covers(&claim->target, resolved))
            mr_fail_at(unit, "path", "cannot read '%s': unit '%s' writes it" ADVICE, path,
                       claim->unit);
    }
    g_hash_table_insert(claims->input_paths, resolved, g_strdup(mr_name(unit)));
    if (identity)
        g_hash_table_insert(claims->input_identities, identity, g_strdup(mr_name(unit)));
}

bool datasets_clash(const char *a, const char *b)
{
    if (!a || !b)
        return true;
    const size_t shared = MIN(strlen(a), strlen(b));
    return strncmp(a, b, shared) == 0 && (!a[shared] || a[shared] == '/') &&
           (!b[shared] || b[shared] == '/');
}

static void check_against_inputs(mr_unit *unit, const file_claims *claims,
                                 const file_target *target)
{
    GHashTableIter inputs;
    void *path, *reader;
    g_hash_table_iter_init(&inputs, claims->input_paths);
    while (!mr_failed(unit) && g_hash_table_iter_next(&inputs, &path, &reader))
        if (target_covers(target, path))
            mr_fail_at(unit, "path", "cannot write '%s': unit '%s' reads it" ADVICE, (char *)path,
                       (char *)reader);
}

const file_claims *claim_output(mr_unit *unit, const file_target *target, const char *dataset)
{
    file_claims *claims = claims_of(unit);
    check_against_inputs(unit, claims, target);
    for (guint place = 0; place < claims->outputs->len; place++) {
        const output_claim *other = &g_array_index(claims->outputs, output_claim, place);
        if (!target_overlaps(target, &other->target) || !datasets_clash(dataset, other->dataset))
            continue;
        if (dataset && other->dataset)
            mr_fail_at(unit, "path",
                       "cannot write %s to '%s': unit '%s' writes %s there; give "
                       "each its own dataset",
                       dataset, mr_text(unit, "path"), other->unit, other->dataset);
        else
            mr_fail_at(unit, "path", "cannot write '%s': unit '%s' writes it too",
                       mr_text(unit, "path"), other->unit);
    }
    const output_claim claim = {
        .unit = g_strdup(mr_name(unit)),
        .dataset = g_strdup(dataset),
        .target = {g_strdup(target->head), g_strdup(target->tail), target->width, target->count},
    };
    g_array_append_val(claims->outputs, claim);
    return claims;
}

GPtrArray *claimed_datasets(const file_claims *claims, const char *path)
{
    GPtrArray *datasets = g_ptr_array_new();
    for (guint place = 0; place < claims->outputs->len; place++) {
        const output_claim *claim = &g_array_index(claims->outputs, output_claim, place);
        if (claim->dataset && target_covers(&claim->target, path))
            g_ptr_array_add(datasets, claim->dataset);
    }
    return datasets;
}

bool claims_allow_replacing(const file_claims *claims, const char *path, const file_format *format,
                            GError **error)
{
    const char *reader = reader_of(claims, path);
    if (reader)
        return file_fail(error, "unit '%s' reads it" ADVICE, reader);
    if (!format->list || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GPtrArray) entries = format->list(path, error);
    if (!entries) {
        g_prefix_error(error, "the file there may hold other data, and cannot be checked: ");
        return false;
    }
    g_autoptr(GPtrArray) written = claimed_datasets(claims, path);
    for (guint place = 0; place < entries->len; place++) {
        const file_entry *entry = entries->pdata[place];
        if (!g_ptr_array_find_with_equal_func(written, entry->name, g_str_equal, NULL))
            return file_fail(error, "it holds %s, which would be lost" ADVICE, entry->name);
    }
    return true;
}
