/* Shows how far long work has come: a bar on a terminal, and plain lines elsewhere. */
#include "progress.h"
#include "output.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };

/* In seconds. Short work shows nothing. */
typedef struct {
    double first, between;
} pace;

static const pace on_terminal = {0.5, 0.1}, in_logs = {2, 10};

static struct {
    char *work;
    double start, due;
    int64_t first_done, done; /* a resumed run does not start from 0 */
    bool is_drawn;
} shown;

static char *time_left(double seconds)
{
    const gint64 whole = (gint64)MIN(seconds + 1, 1e12);
    if (whole < 60)
        return g_strdup_printf(", %d s left", (int)whole);
    if (whole < 3600)
        return g_strdup_printf(", %d min %d s left", (int)(whole / 60), (int)(whole % 60));
    return g_strdup_printf(", %d h %d min left", (int)(whole / 3600), (int)(whole / 60 % 60));
}

static void draw_bar(const char *line, double share)
{
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < share * BAR_WIDTH - 0.5 ? '#' : '-';
    /* A line that wrapped could not be drawn over. */
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    const glong room = MAX((size.ws_col ? size.ws_col : 80) - BAR_WIDTH - 4, 0);
    g_autofree char *fitting = g_utf8_substring(line, 0, MIN(room, g_utf8_strlen(line, -1)));
    fprintf(stderr, "\r[%s] %s\033[K", bar, fitting);
    shown.is_drawn = true;
}

void progress_hide(void)
{
    if (shown.is_drawn)
        fputs("\r\033[K", stderr);
    shown.is_drawn = false;
}

void progress_show(const char *work, int64_t done, int64_t total)
{
    const double now = (double)g_get_monotonic_time() / G_USEC_PER_SEC;
    const pace *speed = isatty(STDERR_FILENO) ? &on_terminal : &in_logs;
    if (!shown.work)
        shown.due = now + speed->first;
    if (g_strcmp0(work, shown.work) != 0 || done < shown.done) {
        g_free(shown.work);
        shown.work = g_strdup(work);
        shown.start = now;
        shown.first_done = done;
    }
    shown.done = done;
    if (done >= total)
        progress_hide();
    if (done >= total || done == shown.first_done || now < shown.due)
        return;

    shown.due = now + speed->between;
    const double share = (double)done / (double)total;
    const double each = (now - shown.start) / (double)(done - shown.first_done);
    g_autofree char *name = safe_text(work, false);
    g_autofree char *left = time_left(each * (double)(total - done));
    g_autofree char *line = g_strdup_printf("%s: %d%%%s", name, (int)(100 * share), left);
    if (speed == &on_terminal)
        draw_bar(line, share);
    else
        fprintf(stderr, "%s\n", line);
}
