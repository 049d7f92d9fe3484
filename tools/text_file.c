/* Writes the files that options name, such as a report. */
#include "text_file.h"
#include "output.h"

#include <errno.h>
#include <millrace/files.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *standard_stream(const char *path)
{
    struct stat named, opened;
    for (FILE **stream = (FILE *[]){stdout, stderr, NULL}; *stream; stream++)
        if (stat(path, &named) == 0 && fstat(fileno(*stream), &opened) == 0 &&
            named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
            return *stream;
    return NULL;
}

bool is_stream(const char *path)
{
    struct stat status;
    return standard_stream(path) || g_str_has_prefix(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

int check_writable(const char *path)
{
    g_autofree char *resolved = mr_path_resolve(path);
    g_autofree char *folder = g_path_get_dirname(resolved);
    g_autofree char *inside = g_build_filename(folder, ".", NULL);
    if (!*path || g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        errno = *path ? EISDIR : ENOENT;
    else if (standard_stream(path) ||
             (is_stream(path)
                  ? access(path, W_OK) == 0
                  : (access(resolved, W_OK) == 0 || errno == ENOENT) && access(inside, W_OK) == 0))
        return 0;
    return complain(MR_INVALID, "cannot write '%s': %s", path, g_strerror(errno));
}

static int add_to_stream(const char *path, const char *line)
{
    FILE *standard = standard_stream(path);
    FILE *stream = standard ? standard : fopen(path, "a");
    const bool written = stream && fputs(line, stream) >= 0;
    if (stream && (standard ? fflush(stream) : fclose(stream)) == 0 && written)
        return 0;
    return complain(MR_FAILED, "cannot write '%s': %s", path, g_strerror(errno));
}

int write_text(const char *path, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    if (is_stream(path))
        return add_to_stream(path, line);
    g_autofree char *resolved = mr_path_resolve(path);
    struct stat earlier;
    const int mode = stat(resolved, &earlier) == 0 ? (int)(earlier.st_mode & 0777) : 0666;
    g_autoptr(GError) error = NULL;
    return g_file_set_contents_full(
               resolved, line, -1,
               G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, mode, &error)
               ? 0
               : complain(MR_FAILED, "%s", error->message);
}
