/* The hidden folder beside a run's outputs.
 *
 * A run holds a lock in its hidden folder. So one without a lock was left by a run that was killed,
 * and the next run to write beside it clears it away. */
#include "units/io/hidden.h"

#include "units/io/replacing.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LOCK_NAME "lock"
enum { MOST_SLOTS = 10000, SLOTS_SWEPT = 16 };

static void empty_folder(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        if (strcmp(name, LOCK_NAME) != 0)
            remove_tree(file);
    }
}

void hidden_free(void *memory)
{
    hidden_folder *hidden = memory;
    g_autofree char *lock = g_build_filename(hidden->path, LOCK_NAME, NULL);
    empty_folder(hidden->path);
    unlink(lock);
    close(hidden->lock);
    rmdir(hidden->path);
    g_free(hidden->path);
    g_free(hidden);
}

/* Takes a hidden folder and empties it. NULL if it is another run's or another user's. */
static hidden_folder *take_hidden(const char *path, bool is_new)
{
    struct stat status, held;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (!is_new && status.st_uid != geteuid()))
        return NULL;
    g_autofree char *name = g_build_filename(path, LOCK_NAME, NULL);
    const int lock = open(name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        return NULL;
    /* Where the file system has no locks, only a new folder is known to be free. */
    const bool is_free = flock(lock, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && is_new);
    if (!is_free || fstat(lock, &held) != 0 || stat(name, &status) != 0 ||
        held.st_ino != status.st_ino) {
        close(lock);
        return NULL;
    }
    empty_folder(path);
    hidden_folder *hidden = g_new(hidden_folder, 1);
    *hidden = (hidden_folder){.path = g_strdup(path), .lock = lock};
    return hidden;
}

static char *slot_path(const char *folder, int slot)
{
    return g_strdup_printf("%s/.millrace-partial-%d", folder, slot);
}

static void sweep(const char *folder, int first_slot)
{
    for (int slot = first_slot; slot < first_slot + SLOTS_SWEPT; slot++) {
        g_autofree char *path = slot_path(folder, slot);
        hidden_folder *left = take_hidden(path, false);
        if (left)
            hidden_free(left);
    }
}

hidden_folder *hidden_new(const char *folder, GError **error)
{
    hidden_folder *hidden = NULL;
    for (int slot = 0; !hidden && slot < MOST_SLOTS; slot++) {
        g_autofree char *path = slot_path(folder, slot);
        const bool is_new = mkdir(path, 0700) == 0;
        if (!is_new && errno != EEXIST)
            break;
        hidden = take_hidden(path, is_new);
        if (hidden) {
            sweep(folder, slot + 1);
        } else if (is_new && errno != EWOULDBLOCK && errno != ENOENT) {
            const int cause = errno;
            rmdir(path);
            errno = cause;
            break;
        }
    }
    if (!hidden && errno == ENOENT && !g_file_test(folder, G_FILE_TEST_EXISTS))
        file_fail(error, "the folder '%s' does not exist", folder);
    else if (!hidden)
        file_fail(error, "no file can be made in '%s': %s", folder, g_strerror(errno));
    return hidden;
}

bool hidden_has_room(const hidden_folder *hidden, int64_t bytes, GError **error)
{
    struct statvfs disk;
    /* Some network file systems give no size at all. */
    if (statvfs(hidden->path, &disk) != 0 || disk.f_blocks == 0)
        return true;
    const uint64_t room = (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;
    if ((uint64_t)bytes <= room)
        return true;
    g_autofree char *needed = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *left = g_format_size_full(room, G_FORMAT_SIZE_IEC_UNITS);
    return file_fail(error, "the outputs need %s of space, and the disk has %s left", needed, left);
}
