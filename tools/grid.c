/* The points of a sweep, from the lists and ranges on the command line. */
#include "grid.h"
#include "output.h"
#include "stems.h"

#include <math.h>

enum { MAX_POINTS = 100000, LONGEST_LABEL = 40, MOST_PLACES = 200 };

/* START:STOP or START:STOP:STEP. */
static bool read_range(const char *text, double numbers[3])
{
    numbers[2] = 1;
    for (int count = 0; count < 3; count++) {
        char *end;
        numbers[count] = g_ascii_strtod(text, &end);
        const bool is_number = end > text && isfinite(numbers[count]);
        end += strspn(end, " ");
        if (!is_number || *end != ':')
            return is_number && !*end && count > 0;
        text = end + 1;
    }
    return false;
}

/* The double nearest to whole / 10^places. A division would round twice past 22 places. */
static double decimal(double whole, int places)
{
    g_autofree char *text = g_strdup_printf("%.0fe-%d", whole, places);
    return g_ascii_strtod(text, NULL) + 0.0;
}

/* Counts in whole multiples of the last decimal place, so that steps of 0.1 reach 0.3 exactly. */
static void add_range(GPtrArray *values, const double numbers[3])
{
    int places = 0;
    for (int i = 0; i < 3; i++)
        while (decimal(numbers[i] * pow(10, places), places) != numbers[i] && places < MOST_PLACES)
            places++;
    const double scale = pow(10, places);
    const double start = round(numbers[0] * scale), step = round(numbers[2] * scale);
    const double count = step == 0 ? 0 : (round(numbers[1] * scale) - start) / step;
    for (int i = 0; i < count && i <= MAX_POINTS; i++) {
        double value = decimal(start + i * step, places);
        g_ptr_array_add(values, g_strdup(mr_array_text(&(mr_array){MR_F64, {0}, &value}, 0).text));
    }
}

/* Commas within brackets belong to a value that is itself a list. */
static void add_list(GPtrArray *values, const char *text)
{
    int depth = 0;
    for (const char *start = text, *at = text; *start; at++) {
        depth += (*at == '[') - (*at == ']');
        if (*at && (*at != ',' || depth > 0))
            continue;
        g_ptr_array_add(values, g_strstrip(g_strndup(start, (gsize)(at - start))));
        start = *at ? at + 1 : at;
    }
}

static void make_labels(grid_axis *axis)
{
    for (guint i = 0; i < axis->values->len; i++) {
        const char *value = axis->values->pdata[i];
        char *label = g_strdup(value + MAX(strlen(value), LONGEST_LABEL) - LONGEST_LABEL);
        g_ptr_array_add(axis->labels,
                        g_strcanon(label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".+-", '_'));
    }
    if (!find_repeat(axis->labels))
        return;
    for (guint i = 0; i < axis->labels->len; i++) {
        g_autofree char *label = axis->labels->pdata[i];
        axis->labels->pdata[i] = g_strdup_printf("%u-%s", i + 1, label);
    }
}

static int read_axis(grid_axis *axis, const char *text)
{
    const size_t length = strcspn(text, "=");
    axis->name = g_strstrip(g_strndup(text, length));
    axis->values = g_ptr_array_new_with_free_func(g_free);
    axis->labels = g_ptr_array_new_with_free_func(g_free);
    if (!*axis->name || !text[length])
        return complain(MR_INVALID, "--sweep needs NAME=A,B,C or NAME=START:STOP:STEP, not '%s'",
                        text);
    double numbers[3];
    const char *given = text + length + 1;
    if (read_range(given, numbers))
        add_range(axis->values, numbers);
    else if (names_files(given))
        g_ptr_array_add(axis->values, g_strdup(given));
    else
        add_list(axis->values, given);
    if (axis->values->len == 1 && !g_str_has_suffix(text, ",") && is_glob(axis->values->pdata[0])) {
        g_autofree char *pattern = g_ptr_array_steal_index(axis->values, 0);
        axis->is_glob = true;
        add_matches(axis->values, pattern);
        if (axis->values->len == 0)
            return complain(MR_INVALID, "--sweep %s: no file matches '%s'", axis->name, pattern);
    }
    if (axis->values->len == 0)
        return complain(MR_INVALID, "--sweep %s has no values", text);
    const guint repeat = find_repeat(axis->values);
    if (repeat)
        return complain(MR_INVALID, "--sweep %s has the value '%s' twice", axis->name,
                        (char *)axis->values->pdata[repeat]);
    make_labels(axis);
    axis->stems = axis->is_glob || look_like_paths(axis->values) ? stems_of(axis->values) : NULL;
    return 0;
}

int grid_read(grid *self, char **texts)
{
    self->axes = g_new0(grid_axis, g_strv_length(texts));
    self->point_count = 1;
    for (; *texts; texts++) {
        grid_axis *axis = &self->axes[self->axis_count++];
        if (read_axis(axis, *texts))
            return MR_INVALID;
        for (const grid_axis *earlier = self->axes; earlier < axis; earlier++)
            if (g_str_equal(earlier->name, axis->name))
                return complain(MR_INVALID, "--sweep names '%s' twice", axis->name);
        if (axis->values->len > MAX_POINTS / self->point_count)
            return complain(MR_INVALID, "a sweep has at most %d points", MAX_POINTS);
        self->point_count *= axis->values->len;
    }
    return 0;
}

void grid_clear(grid *self)
{
    for (guint i = 0; i < self->axis_count; i++) {
        g_free(self->axes[i].name);
        g_ptr_array_unref(self->axes[i].values);
        g_ptr_array_unref(self->axes[i].labels);
        g_clear_pointer(&self->axes[i].stems, g_ptr_array_unref);
    }
    g_free(self->axes);
}

static guint place_along(const grid *self, guint point, guint axis)
{
    for (guint later = axis + 1; later < self->axis_count; later++)
        point /= self->axes[later].values->len;
    return point % self->axes[axis].values->len;
}

const char *grid_value(const grid *self, guint point, guint axis)
{
    return self->axes[axis].values->pdata[place_along(self, point, axis)];
}

char *grid_label(const grid *self, guint point, label_kind kind)
{
    GString *label = g_string_new(NULL);
    for (guint axis = 0; axis < self->axis_count; axis++) {
        const grid_axis *own = &self->axes[axis];
        const guint place = place_along(self, point, axis);
        const char *gap = label->len ? "_" : "";
        if (own->stems && kind == LABEL_OTHERS)
            continue;
        if (own->stems && kind != LABEL_VALUES)
            g_string_append_printf(label, "%s%s", gap, (char *)own->stems->pdata[place]);
        else if (kind != LABEL_STEMS)
            g_string_append_printf(label, "%s%s=%s", gap, own->name,
                                   (char *)own->labels->pdata[place]);
    }
    return g_string_free(label, FALSE);
}

char *grid_settings(const grid *self, guint point, bool of_files)
{
    GString *text = g_string_new(NULL);
    for (guint axis = 0; axis < self->axis_count; axis++) {
        if (of_files || !self->axes[axis].stems)
            g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", self->axes[axis].name,
                                   grid_value(self, point, axis));
    }
    return g_string_free(text, FALSE);
}
