/* Running one workflow for many values of its parameters. */
#include "sweep.h"
#include "grid.h"
#include "json.h"
#include "output.h"
#include "table.h"

/* What is kept of a point. */
typedef struct {
    int status;
    char *report;
    GHashTable *results; /* a unit's name to the text of its last value */
} outcome;

typedef struct {
    grid points;
    const point *common;
    GHashTable *writer_of, *contested; /* by path: a point's label; those that several write */
    GPtrArray *result_names;
    outcome *outcomes;
    guint finished;
    char *label; /* these three are the present point's */
    char **settings;
    outcome *present;
} sweeping;

char *labelled_path(const char *path, const char *label)
{
    if (!path || !label)
        return g_strdup(path);
    const char *dot = strrchr(path, '.');
    const char *end = dot && !strchr(dot, '/') ? dot : path + strlen(path);
    return g_strdup_printf("%.*s_%s%s", (int)(end - path), path, label, end);
}

static point enter_point(sweeping *self, guint number)
{
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    if (self->common->load.settings)
        g_strv_builder_addv(settings, (const char **)self->common->load.settings);
    for (guint axis = 0; axis < self->points.axis_count; axis++) {
        g_autofree char *setting = g_strjoin("=", self->points.axes[axis].name,
                                             grid_value(&self->points, number, axis), NULL);
        g_strv_builder_add(settings, setting);
    }
    g_strfreev(self->settings);
    g_free(self->label);
    self->settings = g_strv_builder_end(settings);
    self->label = grid_label(&self->points, number);
    self->present = &self->outcomes[number];

    point job = *self->common;
    job.load.settings = (const char *const *)self->settings;
    job.load.place_user = self;
    job.label = self->label;
    job.is_first = number == 0;
    return job;
}

static char *note_output(const char *path, void *user)
{
    sweeping *self = user;
    g_autofree char *full = g_canonicalize_filename(path, NULL);
    const char *writer = g_hash_table_lookup(self->writer_of, full);
    if (!writer)
        g_hash_table_insert(self->writer_of, g_steal_pointer(&full), g_strdup(self->label));
    else if (!g_str_equal(writer, self->label))
        g_hash_table_add(self->contested, g_steal_pointer(&full));
    return NULL;
}

static char *move_output(const char *path, void *user)
{
    const sweeping *self = user;
    g_autofree char *full = g_canonicalize_filename(path, NULL);
    return g_hash_table_contains(self->contested, full) ? labelled_path(path, self->label) : NULL;
}

/* Loads every point, so that a wrong value is refused before any work, and finds the outputs whose
 * names do not already tell the points apart. */
static int check_points(sweeping *self)
{
    for (guint number = 0; number < self->points.point_count; number++) {
        point job = enter_point(self, number);
        job.load.place_output = note_output;
        job.load.listener = (mr_listener){0};
        g_autoptr(mr_error) error = NULL;
        g_autoptr(mr_workflow) workflow = mr_workflow_load(job.file, &job.load, &error);
        if (!workflow)
            return complain(show_error(error), "that was at %s, and nothing has run", job.label);
    }
    return 0;
}

static void keep_results(const mr_event *event, void *user)
{
    sweeping *self = user;
    if (event->kind != MR_EVENT_RESULT) {
        terminal.notify(event, terminal.user);
        return;
    }
    if (!g_ptr_array_find_with_equal_func(self->result_names, event->text, g_str_equal, NULL))
        g_ptr_array_add(self->result_names, g_strdup(event->text));
    g_hash_table_insert(self->present->results, g_strdup(event->text), array_text(event->array));
}

/* A point that fails does not cost the others their results. */
static int run_points(sweeping *self, int (*run_point)(point *job))
{
    int worst = 0;
    for (; self->finished < self->points.point_count && worst != MR_CANCELLED; self->finished++) {
        point job = enter_point(self, self->finished);
        job.load.place_output = move_output;
        job.load.listener = (mr_listener){keep_results, self};
        note("point %u of %u: %s", self->finished + 1, self->points.point_count, job.label);
        self->present->results = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        self->present->status = run_point(&job);
        self->present->report = job.report;
        worst = MAX(worst, self->present->status);
    }
    return worst;
}

static void print_results(const sweeping *self, bool with_status)
{
    g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
    for (guint axis = 0; axis < self->points.axis_count; axis++)
        g_ptr_array_add(headings, g_strdup(self->points.axes[axis].name));
    for (guint i = 0; i < self->result_names->len; i++)
        g_ptr_array_add(headings, g_strconcat(">", self->result_names->pdata[i], NULL));
    g_ptr_array_add(headings, g_strdup(with_status ? "status" : ""));
    g_ptr_array_add(headings, NULL);

    g_autoptr(table) rows = table_new((const char *const *)headings->pdata);
    for (guint number = 0; number < self->finished; number++) {
        const outcome *each = &self->outcomes[number];
        for (guint axis = 0; axis < self->points.axis_count; axis++)
            table_text(rows, grid_value(&self->points, number, axis));
        for (guint i = 0; i < self->result_names->len; i++) {
            const char *value = g_hash_table_lookup(each->results, self->result_names->pdata[i]);
            table_text(rows, value ? value : "-");
        }
        const char *ending = each->status == MR_CANCELLED ? "interrupted" : "failed";
        table_text(rows, each->status ? ending : with_status ? "done" : "");
    }
    table_print(rows, stdout);
}

/* {points: [{params, status, report}]} */
static char *joint_report(const sweeping *self)
{
    JsonArray *points = json_array_new();
    for (guint number = 0; number < self->finished; number++) {
        const outcome *each = &self->outcomes[number];
        JsonObject *entry = json_object_new(), *params = json_object_new();
        for (guint axis = 0; axis < self->points.axis_count; axis++) {
            g_autofree char *value = g_utf8_make_valid(grid_value(&self->points, number, axis), -1);
            json_object_set_string_member(params, self->points.axes[axis].name, value);
        }
        json_object_set_object_member(entry, "params", params);
        json_object_set_int_member(entry, "status", each->status);
        if (each->report)
            json_object_set_member(entry, "report", json_from_string(each->report, NULL));
        json_array_add_object_element(points, entry);
    }
    g_autoptr(JsonObject) report = json_object_new();
    json_object_set_array_member(report, "points", points);
    return object_text(report);
}

static void sweeping_clear(sweeping *self)
{
    for (guint number = 0; number < self->finished; number++) {
        g_free(self->outcomes[number].report);
        g_hash_table_unref(self->outcomes[number].results);
    }
    g_free(self->outcomes);
    g_free(self->label);
    g_strfreev(self->settings);
    g_ptr_array_unref(self->result_names);
    g_hash_table_unref(self->writer_of);
    g_hash_table_unref(self->contested);
    grid_clear(&self->points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sweeping, sweeping_clear)

int sweep(char **texts, point *common, int (*run_point)(point *job))
{
    g_auto(sweeping) self = {
        .common = common,
        .writer_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .contested = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .result_names = g_ptr_array_new_with_free_func(g_free),
    };
    if (grid_read(&self.points, texts))
        return MR_INVALID;
    self.outcomes = g_new0(outcome, self.points.point_count);
    const int refusal = check_points(&self);
    if (refusal)
        return refusal;
    const int status = run_points(&self, run_point);
    if (self.result_names->len > 0 || status)
        print_results(&self, status != 0);
    common->report = joint_report(&self);
    return status;
}
