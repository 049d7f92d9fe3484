/* Takes the place of the C library's calls that change files, and fails them on demand under the
 * folder $STAND_IN_DISK. Where it is preloaded, call number $STAND_IN_FAIL finds the disk full,
 * $STAND_IN_ROOM bytes are said to be free, and $STAND_IN_LOG learns what is synced and renamed. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "witness.h"

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

__attribute__((constructor)) static void take_fault(void)
{
    const char *number = getenv("STAND_IN_FAIL");
    if (number)
        disk_fault = (fault){(int)g_ascii_strtoll(number, NULL, 10), .cause = ENOSPC};
}

__attribute__((destructor)) static void report_fault(void)
{
    if (disk_fault.struck)
        witness("failed %s", disk_fault.struck);
}

/* Tests run in that folder, so relative paths are under it. */
static bool is_watched(const char *path)
{
    const char *folder = getenv("STAND_IN_DISK");
    return folder && (*path != '/' || g_str_has_prefix(path, folder));
}

static bool path_fails(const char *path, const char *call)
{
    if (!disk_fault.cause || !is_watched(path) || !fault_strikes(&disk_fault, call))
        return false;
    errno = disk_fault.cause;
    return true;
}

static bool find_watched(int file, char path[PATH_MAX])
{
    char link[32];
    g_snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, PATH_MAX - 1) > 0 && *path == '/' && is_watched(path);
}

static bool is_output(int file)
{
    return disk_fault.number && find_watched(file, (char[PATH_MAX]){0}) &&
           (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static bool file_fails(int file, const char *call)
{
    return is_output(file) && path_fails("", call);
}

static size_t bytes_taken(int file, size_t bytes)
{
    const bool is_short =
        !disk_fault.cause && is_output(file) && fault_strikes(&disk_fault, "write");
    return is_short ? (bytes + 1) / 2 : bytes;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int file, const void *data, size_t bytes)
{
    return file_fails(file, "write") ? -1 : REAL(write)(file, data, bytes_taken(file, bytes));
}

ssize_t pwrite64(int file, const void *data, size_t bytes, off64_t offset)
{
    return file_fails(file, "write") ? -1
                                     : REAL(pwrite64)(file, data, bytes_taken(file, bytes), offset);
}

int ftruncate64(int file, off64_t length)
{
    return file_fails(file, "ftruncate") ? -1 : REAL(ftruncate64)(file, length);
}

int fallocate64(int file, int mode, off64_t offset, off64_t bytes)
{
    return file_fails(file, "fallocate") ? -1 : REAL(fallocate64)(file, mode, offset, bytes);
}

/* No test needs to wait for the real one. */
int fsync(int file)
{
    char path[PATH_MAX] = "";
    if (!disk_fault.number && find_watched(file, path))
        witness("fsync %s", path);
    return file_fails(file, "fsync") ? -1 : 0;
}

int statvfs64(const char *path, struct statvfs64 *disk)
{
    const int status = REAL(statvfs64)(path, disk);
    const char *room = getenv("STAND_IN_ROOM");
    if (status == 0 && room && is_watched(path)) {
        disk->f_frsize = 1;
        disk->f_bfree = disk->f_bavail = g_ascii_strtoull(room, NULL, 10);
    }
    return status;
}

/* As in Linux, the descriptor is gone even if this fails. */
int close(int file)
{
    const bool fails = file_fails(file, "close");
    return REAL(close)(file) == 0 && !fails ? 0 : -1;
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is, just above */
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return flags & O_ACCMODE && path_fails(path, "open") ? -1 : REAL(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && path_fails(path, "mkdir") ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    if (!disk_fault.number && is_watched(to))
        witness("rename %s", from);
    return path_fails(to, "rename") ? -1 : REAL(rename)(from, to);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return path_fails(to, "rename") ? -1 : REAL(renameat)(from_folder, from, to_folder, to);
}

/* Streams make their system calls inside the C library, where they cannot be replaced. */
FILE *fopen64(const char *path, const char *mode)
{
    return *mode == 'w' && path_fails(path, "open") ? NULL : REAL(fopen64)(path, mode);
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *stream)
{
    return file_fails(fileno(stream), "write") ? 0 : REAL(fwrite)(data, size, count, stream);
}

int fclose(FILE *stream)
{
    const bool fails = file_fails(fileno(stream), "close");
    return REAL(fclose)(stream) == 0 && !fails ? 0 : EOF;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
