/* Reads and updates the files of ratings and tuning. */
#include "devices/stores/database.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

enum { VERSION = 1, MOST_BYTES = 64 << 20, MOST_NESTING = 64 };

typedef enum { FILE_USABLE, FILE_DAMAGED, FILE_LATER } file_state;

struct database {
    GMutex lock;
    char *path;
    const char *absent;
    const mr_listener *listener;
    GPtrArray *entries; /* NULL until read */
    bool warned, unsaved;
};

static GQuark damaged(void)
{
    return g_quark_from_static_string("millrace-database");
}

/* ---- JSON */

/* json-glib's parser recurses without a limit. */
static bool nests_deeply(const char *text, gsize length)
{
    int depth = 0;
    bool quoted = false;
    for (gsize i = 0; i < length && depth <= MOST_NESTING; i++) {
        if (text[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += text[i] == '\\';
        else
            depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
    }
    return depth > MOST_NESTING;
}

JsonObject *object_parse(const char *text, gssize length, GError **error)
{
    gsize left = length < 0 ? strlen(text) : (gsize)length;
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += 3, left -= 3;
    g_autoptr(JsonParser) parser = json_parser_new();
    if (!nests_deeply(text, left) && !json_parser_load_from_data(parser, text, (gssize)left, error))
        return NULL;
    JsonNode *root = json_parser_get_root(parser);
    if (root && JSON_NODE_HOLDS_OBJECT(root))
        return json_node_dup_object(root);
    g_set_error(error, damaged(), 0, "it is not a JSON object of the expected form");
    return NULL;
}

JsonObject *object_read(const char *path, GError **error)
{
    GStatBuf status;
    if (g_stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MOST_BYTES)) {
        g_set_error(error, damaged(), 0, "it is not a plain file of at most 64 MiB");
        return NULL;
    }
    g_autofree char *text = NULL;
    gsize length;
    return g_file_get_contents(path, &text, &length, error)
               ? object_parse(text, (gssize)length, error)
               : NULL;
}

char *object_to_text(JsonObject *object)
{
    g_autoptr(JsonNode) root = json_node_new(JSON_NODE_OBJECT);
    json_node_take_object(root, object);
    return json_to_string(root, TRUE);
}

char *list_to_text(JsonArray *list)
{
    g_autoptr(JsonNode) root = json_node_new(JSON_NODE_ARRAY);
    json_node_take_array(root, list);
    return json_to_string(root, TRUE);
}

static bool holds(JsonNode *node, GType type)
{
    return node && json_node_get_value_type(node) == type;
}

const char *entry_text(JsonObject *entry, const char *name)
{
    JsonNode *node = json_object_get_member(entry, name);
    return holds(node, G_TYPE_STRING) ? json_node_get_string(node) : "";
}

double entry_number(JsonObject *entry, const char *name)
{
    JsonNode *node = json_object_get_member(entry, name);
    return holds(node, G_TYPE_DOUBLE) || holds(node, G_TYPE_INT64) ? json_node_get_double(node) : 0;
}

bool entry_matches(JsonObject *entry, JsonObject *key)
{
    g_autoptr(GList) names = json_object_get_members(key);
    for (const GList *name = names; name; name = name->next)
        if (!g_str_equal(entry_text(entry, name->data), entry_text(key, name->data)))
            return false;
    return true;
}

void entry_merge(JsonObject *into, JsonObject *from)
{
    g_autoptr(GList) names = json_object_get_members(from);
    for (const GList *name = names; name; name = name->next)
        json_object_set_member(into, name->data, json_object_dup_member(from, name->data));
}

/* ---- Reading */

static bool are_parameters(JsonNode *node)
{
    if (!JSON_NODE_HOLDS_OBJECT(node))
        return false;
    g_autoptr(GList) values = json_object_get_values(json_node_get_object(node));
    for (const GList *value = values; value; value = value->next)
        if (!holds(value->data, G_TYPE_INT64))
            return false;
    return true;
}

static bool is_entry(JsonNode *node)
{
    if (!JSON_NODE_HOLDS_OBJECT(node))
        return false;
    JsonObject *entry = json_node_get_object(node);
    const char *const amounts[] = {"seconds", "gflops", "bytes_per_second", "compute_units"};
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++) {
        const double amount = entry_number(entry, amounts[i]);
        if (json_object_has_member(entry, amounts[i]) && !(amount > 0 && isfinite(amount)))
            return false;
    }
    JsonNode *parameters = json_object_get_member(entry, "parameters");
    return *entry_text(entry, "backend") && (!parameters || are_parameters(parameters));
}

static bool take_entries(JsonObject *root, GPtrArray *entries)
{
    JsonNode *list = json_object_get_member(root, "entries");
    if (entry_number(root, "version") != VERSION || !list || !JSON_NODE_HOLDS_ARRAY(list))
        return false;
    g_autoptr(GList) items = json_array_get_elements(json_node_get_array(list));
    for (const GList *item = items; item; item = item->next) {
        if (!is_entry(item->data)) {
            g_ptr_array_set_size(entries, 0);
            return false;
        }
        g_ptr_array_add(entries, json_node_dup_object(item->data));
    }
    return true;
}

static void warn_once(database *self, const char *fault, const char *cause)
{
    if (!self->warned)
        event_say(self->listener, MR_EVENT_WARNING, "%s %s: %s", self->path, fault, cause);
    self->warned = true;
}

static GPtrArray *entries_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)json_object_unref);
}

static file_state read_file(database *self, GPtrArray *entries)
{
    const bool exists = g_file_test(self->path, G_FILE_TEST_EXISTS);
    if (!exists && !self->absent)
        return FILE_USABLE;
    g_autoptr(GError) error = NULL;
    g_autoptr(JsonObject) root =
        exists ? object_read(self->path, &error) : object_parse(self->absent, -1, &error);
    if (root && entry_number(root, "version") > VERSION) {
        warn_once(self, "is ignored", "a later version of Millrace wrote it");
        return FILE_LATER;
    }
    if (root && take_entries(root, entries))
        return FILE_USABLE;
    warn_once(self, "is damaged, and is ignored",
              error ? error->message : "its version or one of its entries is not valid");
    return FILE_DAMAGED;
}

database *database_new(const char *path, const char *absent, const mr_listener *listener)
{
    database *self = g_new(database, 1);
    *self = (database){.path = g_strdup(path), .absent = absent, .listener = listener};
    g_mutex_init(&self->lock);
    return self;
}

void database_free(database *self)
{
    g_clear_pointer(&self->entries, g_ptr_array_unref);
    g_mutex_clear(&self->lock);
    g_free(self->path);
    g_free(self);
}

GPtrArray *database_entries(database *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    if (!self->entries)
        read_file(self, self->entries = entries_new());
    return g_ptr_array_ref(self->entries);
}

JsonObject *database_find(database *self, JsonObject *key)
{
    g_autoptr(GPtrArray) entries = database_entries(self);
    for (guint i = 0; i < entries->len; i++)
        if (entry_matches(entries->pdata[i], key))
            return json_object_ref(entries->pdata[i]);
    return NULL;
}

/* ---- Writing */

static bool write_file(database *self, file_state state)
{
    if (state == FILE_LATER)
        return false;
    /* Its owner may yet want to mend it. */
    g_autofree char *aside = g_strconcat(self->path, ".damaged", NULL);
    if (state == FILE_DAMAGED)
        g_rename(self->path, aside);

    JsonArray *list = json_array_new();
    for (guint i = 0; i < self->entries->len; i++)
        json_array_add_object_element(list, json_object_ref(self->entries->pdata[i]));
    JsonObject *root = json_object_new();
    json_object_set_int_member(root, "version", VERSION);
    json_object_set_array_member(root, "entries", list);
    g_autofree char *text = object_to_text(root);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(self->path, text, -1, &error))
        warn_once(self, "cannot be written, so what was measured is not kept", error->message);
    return !error;
}

/* Keeps other processes from writing until it is closed. Gives -1 if there is no such folder. */
static int lock_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    const int handle = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (handle >= 0 && flock(handle, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return handle;
}

void database_put(database *self, JsonObject *key, JsonObject *facts)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    const int folder = lock_folder(self->path);
    /* Another process may have added to the file since it was read. */
    g_autoptr(GPtrArray) old = self->unsaved ? g_ptr_array_ref(self->entries) : entries_new();
    const file_state state = self->unsaved ? FILE_USABLE : read_file(self, old);

    g_clear_pointer(&self->entries, g_ptr_array_unref);
    self->entries = entries_new();
    for (guint i = 0; i < old->len; i++)
        if (!entry_matches(old->pdata[i], key))
            g_ptr_array_add(self->entries, json_object_ref(old->pdata[i]));
    JsonObject *entry = json_object_new();
    entry_merge(entry, key);
    entry_merge(entry, facts);
    g_ptr_array_add(self->entries, entry);

    self->unsaved = self->unsaved || !write_file(self, state);
    if (folder >= 0)
        close(folder);
}
