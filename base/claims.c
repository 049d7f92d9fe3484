/* Who reads and who writes each file. */
#include "base/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <millrace/files.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *owner, *part;
} writer;

/* Readers and writers are kept under a file's resolved path. If the file exists, they are also kept
 * under its identity, which hard links, mounts and a disk that ignores letter case all keep. */
struct mr_claims {
    GMutex lock;
    GStringChunk *texts;
    GHashTable *readers;  /* the first one's name */
    GHashTable *writers;  /* lists of writer */
    GHashTable *unsynced; /* paths */
};

#define ADVICE ", so it would be overwritten; give the output another path"

static void free_writers(void *list)
{
    g_slist_free_full(list, g_free);
}

mr_claims *mr_claims_new(void)
{
    mr_claims *self = g_new(mr_claims, 1);
    *self = (mr_claims){
        .texts = g_string_chunk_new(4096),
        .readers = g_hash_table_new(g_str_hash, g_str_equal),
        .writers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_writers),
        .unsynced = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_mutex_init(&self->lock);
    return self;
}

void mr_claims_free(mr_claims *claims)
{
    if (!claims)
        return;
    g_hash_table_unref(claims->readers);
    g_hash_table_unref(claims->writers);
    g_hash_table_unref(claims->unsynced);
    g_string_chunk_free(claims->texts);
    g_mutex_clear(&claims->lock);
    g_free(claims);
}

static char *keep(mr_claims *self, const char *text)
{
    return text ? g_string_chunk_insert_const(self->texts, text) : NULL;
}

/* Empty if there is no such file. It never starts with a slash, as resolved paths do. */
static mr_short_text identity_of(const char *path)
{
    mr_short_text identity = {""};
    struct stat status;
    if (stat(path, &status) == 0)
        g_snprintf(identity.text, sizeof identity.text, "%jx:%jx", (uintmax_t)status.st_dev,
                   (uintmax_t)status.st_ino);
    return identity;
}

static bool parts_overlap(const char *a, const char *b)
{
    if (!a || !b)
        return true;
    const size_t shared = MIN(strlen(a), strlen(b));
    return strncmp(a, b, shared) == 0 && (!a[shared] || a[shared] == '/') &&
           (!b[shared] || b[shared] == '/');
}

/* Another owner that writes this part. */
static const writer *find_rival(const mr_claims *self, const char *key, const writer *claim)
{
    for (const GSList *each = g_hash_table_lookup(self->writers, key); each; each = each->next) {
        const writer *other = each->data;
        if (other->owner != claim->owner && parts_overlap(other->part, claim->part))
            return other;
    }
    return NULL;
}

static void add_writer(mr_claims *self, const char *key, const writer *claim)
{
    GSList *list = g_hash_table_lookup(self->writers, key);
    for (const GSList *each = list; each; each = each->next)
        if (memcmp(each->data, claim, sizeof *claim) == 0)
            return;
    g_hash_table_steal(self->writers, key);
    g_hash_table_insert(self->writers, keep(self, key),
                        g_slist_prepend(list, g_memdup2(claim, sizeof *claim)));
}

bool mr_claims_read(mr_claims *claims, const char *path, const char *owner, mr_error **error)
{
    g_autofree char *resolved = mr_path_resolve(path);
    const mr_short_text identity = identity_of(resolved);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&claims->lock);
    const writer claim = {keep(claims, owner)};
    for (const char *const *key = (const char *[]){resolved, identity.text, ""}; **key; key++) {
        const writer *rival = find_rival(claims, *key, &claim);
        if (rival)
            return error_set(error, MR_INVALID, "cannot read '%s': %s writes it" ADVICE, path,
                             rival->owner);
        if (!g_hash_table_contains(claims->readers, *key))
            g_hash_table_insert(claims->readers, keep(claims, *key), (char *)claim.owner);
    }
    return true;
}

static bool refuse_writer(const char *path, const writer *claim, const writer *rival,
                          mr_error **error)
{
    if (claim->part && rival->part)
        return error_set(error, MR_INVALID,
                         "cannot write %s to '%s': %s writes %s there; give each its own dataset",
                         claim->part, path, rival->owner, rival->part);
    return error_set(error, MR_INVALID,
                     "cannot write '%s': %s writes it too, and they need a file each", path,
                     rival->owner);
}

bool claims_write_part(mr_claims *self, const char *path, const char *part, const char *owner,
                       mr_error **error)
{
    g_autofree char *resolved = mr_path_resolve(path);
    const mr_short_text identity = identity_of(resolved);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    const writer claim = {keep(self, owner), keep(self, part)};
    const char *reader = g_hash_table_lookup(self->readers, resolved);
    reader = reader ? reader : g_hash_table_lookup(self->readers, identity.text);
    if (reader && reader != claim.owner)
        return error_set(error, MR_INVALID, "cannot write '%s': %s reads it" ADVICE, path, reader);
    /* Outputs that are hard links of each other part when they are replaced, and do not clash. */
    const writer *rival = find_rival(self, resolved, &claim);
    if (rival)
        return refuse_writer(path, &claim, rival, error);
    /* Later claims would meet the identities of new files, one for each pass of a loop. */
    if (*identity.text && !g_hash_table_contains(self->writers, resolved))
        add_writer(self, identity.text, &claim);
    add_writer(self, resolved, &claim);
    g_hash_table_add(self->unsynced, keep(self, resolved));
    return true;
}

bool mr_claims_write(mr_claims *claims, const char *path, const char *owner, mr_error **error)
{
    return claims_write_part(claims, path, NULL, owner, error);
}

bool claims_have(mr_claims *self, const char *path)
{
    g_autofree char *resolved = mr_path_resolve(path);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    return g_hash_table_contains(self->writers, resolved) ||
           g_hash_table_contains(self->readers, resolved);
}

/* Not every file system can sync a folder, and some of the files are yet to be made. */
static bool sync_path(const char *path, mr_error **error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return true;
    const bool done = fsync(descriptor) == 0 || (errno != EIO && errno != ENOSPC) ||
                      error_set(error, MR_FAILED, "%s: %s", path, g_strerror(errno));
    close(descriptor);
    return done;
}

bool claims_sync(mr_claims *self, mr_error **error)
{
    g_mutex_lock(&self->lock);
    g_autoptr(GList) paths = g_hash_table_get_keys(self->unsynced);
    g_hash_table_remove_all(self->unsynced);
    g_mutex_unlock(&self->lock);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const GList *path = paths; path; path = path->next) {
        char *folder = g_path_get_dirname(path->data);
        const bool is_new = g_hash_table_add(folders, folder);
        if (!sync_path(path->data, error) || (is_new && !sync_path(folder, error)))
            return false;
    }
    return true;
}
