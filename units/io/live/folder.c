/* The frames of a folder or glob that fills. It is polled, since a network file system tells of no
 * changes. Mostly the next name can be foreseen, and the folder need not be listed. */
#include "units/io/listing.h"
#include "units/io/live/live.h"
#include "units/io/names.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#define DIGITS "0123456789"

enum {
    NAP_MICROSECONDS = 1000,
    LISTING_MICROSECONDS = 20000,
    /* For a file that is missing before a later one, or that is neither whole nor changing. */
    PATIENCE_MICROSECONDS = 3000000,
};

typedef struct {
    const char *pattern;
    const file_format *format; /* or NULL until a file has shown it */
    series_options options;
    mr_array frame; /* without data */

    char *last;       /* the path of the last file that was read, or NULL */
    size_t counter;   /* where the number that counts starts in it, or 0 if that is not known */
    GPtrArray *later; /* the paths after it in the last listing, the nearest last */
    gint64 next_listing;
    int64_t taken, missed; /* files: those read, and those that came after their turn */
    char *path;            /* of the file that is due, or NULL */
    file_reader *reader;
    int64_t next;         /* frame of that file */
    gint64 trouble_since; /* or 0 */
    int64_t trouble_size;
} watcher;

static void stop(G_GNUC_UNUSED mr_unit *unit, void *data)
{
    watcher *self = data;
    g_free(self->last);
    g_free(self->path);
    g_clear_pointer(&self->later, g_ptr_array_unref);
    g_clear_pointer(&self->reader, file_close);
    *self = (watcher){self->pattern, self->format, self->options, self->frame};
}

/* The same path with the number at `start` one higher. */
static char *counted_on(const char *path, size_t start)
{
    const int width = (int)strspn(path + start, DIGITS);
    return g_strdup_printf("%.*s%0*" PRIu64 "%s", (int)start, path, width,
                           (uint64_t)g_ascii_strtoull(path + start, NULL, 10) + 1,
                           path + start + width);
}

/* Whether the first number in which two paths differ is one higher in the second. */
static bool comes_next(const char *last, const char *path, size_t *counter)
{
    size_t start = 0;
    while (last[start] && last[start] == path[start])
        start++;
    while (start && g_ascii_isdigit(last[start - 1]))
        start--;
    *counter = start;
    return g_ascii_isdigit(last[start]) && g_ascii_isdigit(path[start]) &&
           g_ascii_strtoull(path + start, NULL, 10) == g_ascii_strtoull(last + start, NULL, 10) + 1;
}

/* Logs, and files that get their names once they are whole, are left out. */
static bool is_frame(watcher *self, const char *path)
{
    const file_format *format = file_format_of(path, NULL);
    if (self->options.is_raw)
        return format == &raw_format || (!format && !g_str_has_suffix(self->pattern, "*"));
    if (!self->format && format && !format->is_aside && !format->has_columns)
        self->format = format;
    return format && (format == self->format || !g_str_has_suffix(self->pattern, "*"));
}

static bool list_later(watcher *self, GError **error)
{
    const gint64 start = g_get_monotonic_time();
    if (start < self->next_listing)
        return true;
    g_autoptr(GPtrArray) found = matching_files(self->pattern), paths = g_ptr_array_new();
    for (guint place = 0; place < found->len; place++) {
        if (is_frame(self, found->pdata[place]) && g_strcmp0(found->pdata[place], self->last) != 0)
            g_ptr_array_add(paths, found->pdata[place]);
    }
    if (self->last)
        g_ptr_array_add(paths, self->last);
    if (paths->len && !sort_by_numbers(paths, true, self->options.is_irregular ? NULL : error))
        return false;
    g_clear_pointer(&self->later, g_ptr_array_unref);
    self->later = g_ptr_array_new_with_free_func(g_free);
    for (guint place = paths->len; place-- > 0 && paths->pdata[place] != self->last;)
        g_ptr_array_add(self->later, g_strdup(paths->pdata[place]));
    self->missed = MAX(self->missed, (int64_t)(paths->len - self->later->len) - self->taken);
    const gint64 now = g_get_monotonic_time();
    self->next_listing = now + MAX(LISTING_MICROSECONDS, 10 * (now - start));
    return true;
}

/* Whether some trouble has lasted too long, with no change of `size`. */
static bool has_lost_patience(watcher *self, int64_t size)
{
    const gint64 now = g_get_monotonic_time();
    if (!self->trouble_since || size != self->trouble_size)
        self->trouble_since = now;
    self->trouble_size = size;
    return now - self->trouble_since > PATIENCE_MICROSECONDS;
}

/* Sets the path of the next file, if that is there. */
static bool find_next(watcher *self, GError **error)
{
    g_autofree char *foreseen = self->counter ? counted_on(self->last, self->counter) : NULL;
    if (foreseen && access(foreseen, F_OK) == 0) {
        g_clear_pointer(&self->later, g_ptr_array_unref);
        self->path = g_steal_pointer(&foreseen);
        return true;
    }
    if ((!self->later || !self->later->len || self->trouble_since) && !list_later(self, error))
        return false;
    if (!self->later || !self->later->len)
        return true;
    const char *nearest = self->later->pdata[self->later->len - 1];
    size_t counter = 0;
    if (self->last && !self->options.is_irregular && !comes_next(self->last, nearest, &counter))
        return !has_lost_patience(self, -1) ||
               file_fail(error,
                         "a file is missing between '%s' and '%s'; if the names need not "
                         "count on, set irregular: true",
                         self->last, nearest);
    self->counter = counter;
    self->path = g_ptr_array_steal_index(self->later, self->later->len - 1);
    return true;
}

/* Linux refuses a lease on a file that is open for writing. It knows only of this machine's
 * writers, and tells only the file's owner. */
static bool is_being_written(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    /* The usual signal for a broken lease would end the process. */
    fcntl(descriptor, F_SETSIG, SIGURG);
    const bool is_refused = fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(descriptor);
    return is_refused;
}

static bool is_one_frame(const file_reader *reader)
{
    return reader->shape.rank < 3 || reader->is_one_frame;
}

static mr_array frame_of(const file_reader *reader)
{
    return (mr_array){reader->type,
                      is_one_frame(reader) ? reader->shape : without_first_axis(reader->shape)};
}

/* A file that cannot be read may just not be whole yet. Gives false if it is bad for good. */
static bool may_mend(watcher *self, GError **error)
{
    GStatBuf status;
    g_clear_pointer(&self->reader, file_close);
    if (has_lost_patience(self, g_stat(self->path, &status) == 0 ? status.st_size : 0))
        return blame_file(self->path, error);
    g_clear_error(error);
    return true;
}

/* Opens the next file, if that is there and whole. */
static bool open_next(watcher *self, GError **error)
{
    if (!self->path && !find_next(self, error))
        return false;
    if (!self->path || is_being_written(self->path))
        return true;
    const file_format *format =
        self->options.is_raw ? &raw_format : file_format_of(self->path, NULL);
    if (!series_check_options(format, &self->options, error))
        return blame_file(self->path, error);
    self->reader = file_open(self->path, format, &self->options.file, error);
    if (self->reader && !mr_shape_count(self->reader->shape))
        file_fail(error, "it is empty");
    return !*error || may_mend(self, error);
}

static int64_t read_some(watcher *self, void *room, int64_t bytes, GError **error)
{
    file_reader *reader = self->reader;
    const mr_array frame = frame_of(reader);
    if (frame.type != self->frame.type || !mr_shape_equal(frame.shape, self->frame.shape)) {
        file_fail(error, "it holds frames of %s %s, but the first file holds %s %s",
                  mr_type_name(frame.type), mr_shape_text(frame.shape).text,
                  mr_type_name(self->frame.type), mr_shape_text(self->frame.shape).text);
        return may_mend(self, error) ? 0 : -1;
    }
    const mr_array block = {frame.type, frame.shape, room};
    const int64_t got = !is_one_frame(reader) ? read_frames(reader, &self->next, room, bytes, error)
                        : file_read(reader, (const int64_t[MR_MAX_RANK]){0}, &block, error)
                            ? (int64_t)mr_array_bytes(&block)
                            : -1;
    if (got < 0)
        return may_mend(self, error) ? 0 : -1;
    self->trouble_since = 0;
    if (is_one_frame(reader) || self->next == reader->shape.extent[0]) {
        g_clear_pointer(&self->reader, file_close);
        g_free(self->last);
        self->last = g_steal_pointer(&self->path);
        self->next = 0;
        self->taken++;
    }
    return got;
}

/* Trouble with a file is no silence, so it is waited out here, where no timeout ends it. */
static int64_t receive(mr_unit *unit, void *data, void *room, int64_t bytes, int64_t number)
{
    watcher *self = data;
    g_autoptr(GError) error = NULL;
    const int64_t missed = self->missed;
    int64_t got = 0;
    do {
        if (self->reader || open_next(self, &error))
            got = self->reader ? read_some(self, room, bytes, &error) : 0;
        if (error)
            mr_fail_at(unit, "path", "frame %" PRId64 ": %s", number, error->message);
        if (!got)
            g_usleep(NAP_MICROSECONDS);
    } while (!got && !error && (self->path || self->trouble_since) && !mr_is_stopping(unit));
    if (self->missed > missed)
        mr_warn(unit,
                "files that sort before '%s' came too late, and are left out: %" PRId64 " so far",
                self->last, self->missed);
    return got;
}

mr_value *folder_frames(mr_unit *unit, mr_live_source *source, const series_options *options)
{
    const char *path = mr_text(unit, "path");
    const bool is_glob = strpbrk(path, "*?[") && !g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autofree char *pattern = is_glob ? g_strdup(path) : g_build_filename(path, "*", NULL);
    watcher *self = mr_allocate(unit, sizeof *self, NULL);
    *self = (watcher){mr_format(unit, "%s", pattern), .options = *options};
    g_autoptr(GError) error = NULL;
    for (gint64 since = 0; open_next(self, &error) && !self->reader &&
                           await_file(unit, source, &since, "it has no whole file yet");)
        continue;
    if (error)
        mr_fail_at(unit, "path", "%s", error->message);
    mr_value *frames = NULL;
    if (self->reader) {
        self->frame = frame_of(self->reader);
        source->type = self->frame.type;
        source->frame = self->frame.shape;
        source->receive = receive;
        source->stop = stop;
        mr_depend_on_file(unit, self->path);
        frames = mr_live_frames(unit, source, self);
        for (int axis = 0; axis < self->reader->shape.rank; axis++)
            mr_name_axis(unit, frames, axis + is_one_frame(self->reader), self->reader->axes[axis]);
    }
    stop(unit, self);
    return frames;
}
