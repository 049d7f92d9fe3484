/* The steps of putting a new file in an earlier one's place. */
#include "units/io/replacing.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

file_stamp stamp_of(const char *path)
{
    file_stamp stamp = {""};
    struct stat status;
    if (stat(path, &status) == 0)
        g_snprintf(stamp.text, sizeof stamp.text, "%jx %jx %jx %lx", (uintmax_t)status.st_ino,
                   (uintmax_t)status.st_size, (uintmax_t)status.st_ctim.tv_sec,
                   (unsigned long)status.st_ctim.tv_nsec);
    return stamp;
}

bool copy_bytes(int from, int64_t from_offset, int to, int64_t to_offset, int64_t bytes,
                GError **error)
{
    off64_t source = from_offset, destination = to_offset;
    while (bytes > 0) {
        const ssize_t moved = copy_file_range(from, &source, to, &destination, bytes, 0);
        if (moved <= 0)
            return moved ? file_fail_errno(error) : file_fail(error, "it shrank as it was copied");
        bytes -= moved;
    }
    return true;
}

bool copy_file(const char *from, int to, GError **error)
{
    const int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return file_fail_errno(error);
    const bool copied = copy_bytes(source, 0, to, 0, lseek(source, 0, SEEK_END), error);
    close(source);
    return copied;
}

typedef struct {
    const GPtrArray *paths;
    int *causes; /* for each path */
} sync_job;

static bool sync_file(int64_t place, G_GNUC_UNUSED int thread, void *user)
{
    sync_job *job = user;
    const char *path = job->paths->pdata[place];
    /* A store has too many files to ask for each. */
    const bool is_store = g_file_test(path, G_FILE_TEST_IS_DIR);
    const int descriptor = open(path, (is_store ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
    /* EINVAL comes from a file system that has no such thing. */
    if (descriptor < 0 || ((is_store ? syncfs : fsync)(descriptor) != 0 && errno != EINVAL))
        job->causes[place] = errno;
    if (descriptor >= 0)
        close(descriptor);
    return !job->causes[place];
}

/* Requests that wait at the same time share one flush of the disk's cache and of the journal. */
int sync_files(const GPtrArray *paths, GError **error)
{
    enum { MOST_THREADS = 32, FILES_FOR_A_THREAD = 8 };
    g_autofree int *causes = g_new0(int, paths->len);
    mr_parallel(paths->len, 1 + (int)MIN(paths->len / FILES_FOR_A_THREAD, MOST_THREADS), sync_file,
                &(sync_job){paths, causes});
    for (guint place = 0; place < paths->len; place++) {
        if (causes[place]) {
            file_fail(error, "%s", g_strerror(causes[place]));
            return (int)place;
        }
    }
    return -1;
}

/* Only root can keep the owner, and some file systems keep none of this, so failure is no error. */
void keep_permissions(const char *earlier, const char *later)
{
    struct stat status;
    if (stat(earlier, &status) != 0)
        return;
    const bool same_group = chown(later, status.st_uid, status.st_gid) == 0 ||
                            chown(later, (uid_t)-1, status.st_gid) == 0;
    /* With an access list, the mode's group bits are only a bound on that list. */
    static const char name[] = "system.posix_acl_access";
    g_autofree void *list = g_malloc(XATTR_SIZE_MAX);
    const ssize_t bytes = getxattr(earlier, name, list, XATTR_SIZE_MAX);
    if (bytes > 0)
        setxattr(later, name, list, bytes, 0);
    /* Another group gets no more than everybody had. */
    const mode_t group = same_group ? 0070 : (status.st_mode & 0007) << 3;
    chmod(later, status.st_mode & (0707 | group | (S_ISDIR(status.st_mode) ? S_ISGID : 0)));
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool replace_folder(const char *later, const char *earlier, GError **error)
{
    if (rename(later, earlier) == 0)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return file_fail_errno(error);
    if (renameat2(AT_FDCWD, later, AT_FDCWD, earlier, RENAME_EXCHANGE) == 0) {
        remove_tree(later);
        return true;
    }
    if (errno != EINVAL && errno != ENOSYS)
        return file_fail_errno(error);
    /* NFS cannot swap. The old store then waits where no later run would clear it away. */
    g_autofree char *aside = g_strconcat(earlier, ".replaced-XXXXXX", NULL);
    if (!g_mkdtemp(aside) || rename(earlier, aside) != 0) {
        file_fail_errno(error);
        rmdir(aside);
        return false;
    }
    if (rename(later, earlier) != 0) {
        file_fail_errno(error);
        rename(aside, earlier);
        return false;
    }
    remove_tree(aside);
    return true;
}

/* The lock is on a file of its own: readers lock an HDF5 file, and NFS cannot lock a folder. */
bool turn_take(folder_turn *turn, const char *target, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(target);
    g_autofree char *path = g_build_filename(folder, ".millrace-lock", NULL);
    for (;;) {
        /* Linux refuses O_CREAT on another user's file in a folder like /tmp. */
        int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        const bool exists = descriptor < 0 && errno == EEXIST;
        if (exists)
            descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
        if (descriptor < 0 && exists && errno == ENOENT)
            continue;
        if (descriptor < 0)
            return file_fail(error, "%s: %s", path, g_strerror(errno));
        fchmod(descriptor, 0666);
        while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR)
            continue;
        /* Whoever held it before has removed it. */
        struct stat held, named;
        if (fstat(descriptor, &held) == 0 && stat(path, &named) == 0 &&
            held.st_ino == named.st_ino) {
            *turn = (folder_turn){g_steal_pointer(&path), descriptor};
            return true;
        }
        close(descriptor);
    }
}

void turn_end(folder_turn *turn)
{
    if (!turn->path)
        return;
    unlink(turn->path);
    close(turn->descriptor);
    g_free(turn->path);
}
