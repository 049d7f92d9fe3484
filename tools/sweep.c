/* Running one workflow for many values of its parameters. */
#include "sweep.h"
#include "json.h"
#include "naming.h"
#include "output.h"
#include "ranks.h"
#include "table.h"

typedef struct {
    grid points;
    const point *common;
    naming names;
    bool *is_loadable; /* by point */
    GPtrArray *result_names;
    point_loader *load_point;
    int (*run_point)(point *job);
    JsonArray *outcomes; /* of the points that ran: {number, status, failure, report, results} */
    int worst_status;
    char *label, *shown; /* these four are the present point's */
    char **settings;
    JsonObject *results; /* a unit's name to the text of its last value */
} sweeping;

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
    self->label = grid_label(&self->points, number, LABEL_VALUES);
    g_free(self->shown);
    self->shown = grid_settings(&self->points, number, true);
    naming_enter(&self->names, &self->points, number);

    point job = *self->common;
    job.load.settings = (const char *const *)self->settings;
    job.load.rename_output = naming_move;
    job.load.rename_user = &self->names;
    job.tag = self->names.tag;
    job.label = job.load.label = self->label;
    job.is_first = number == 0;
    return job;
}

/* A point that fails to load does not stop a sweep over files, unless no file loads with its other
 * values. Then those are to blame. */
static void find_loadable(sweeping *self, mr_error **error)
{
    g_autoptr(GHashTable) proven = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int is_judging = 0; is_judging <= 1; is_judging++) {
        for (guint number = 0; number < self->points.point_count && !*error; number++) {
            g_autofree char *others = grid_settings(&self->points, number, false);
            if (is_judging && g_hash_table_contains(proven, others))
                continue;
            point job = enter_point(self, number);
            job.load.rename_output = naming_note;
            job.load.listener = (mr_listener){0};
            job.load.claims = NULL;
            g_autoptr(mr_workflow) workflow = mr_workflow_load(
                job.file, &job.load, is_judging || !*self->names.stem ? error : NULL);
            self->is_loadable[number] = workflow;
            self->names.point_count += workflow != NULL;
            if (workflow)
                g_hash_table_add(proven, g_steal_pointer(&others));
        }
    }
}

/* Loads every point by itself, to find the outputs whose names do not tell the points apart, and
 * then as it will run. So a wrong value or a clash of files is refused before any work. */
static int check_points(sweeping *self)
{
    g_autoptr(mr_error) error = NULL;
    find_loadable(self, &error);
    for (guint number = 0; number < self->points.point_count && !error; number++) {
        point job = enter_point(self, number);
        job.load.listener = (mr_listener){0};
        if (self->is_loadable[number])
            mr_workflow_free(self->load_point(&job, &error));
    }
    const int status = ranks_settle(error);
    if (error && is_first_rank())
        complain(status, "that was at %s, and nothing has run", self->shown);
    return status;
}

static void keep_results(const mr_event *event, void *user)
{
    sweeping *self = user;
    if (event->kind != MR_EVENT_RESULT) {
        terminal.notify(event, terminal.user);
        return;
    }
    g_autofree char *text = array_text(event->array);
    json_object_set_string_member(self->results, event->text, text);
}

/* Gives the outcome as text, since it may be for another rank. A point that fails does not cost the
 * others their results. */
static char *run_one(int64_t number, bool *is_last, void *user)
{
    sweeping *self = user;
    point job = enter_point(self, (guint)number);
    job.load.listener = (mr_listener){keep_results, self};
    note("point %u of %u: %s", (guint)number + 1, self->points.point_count, self->shown);
    g_autoptr(JsonObject) outcome = json_object_new();
    self->results = json_object_new();
    json_object_set_object_member(outcome, "results", self->results);
    naming_begin_run(&self->names);
    const int status = self->run_point(&job);
    naming_end_run(&self->names);
    g_autofree char *report = job.report;
    json_object_set_int_member(outcome, "status", status);
    g_autofree char *failure = job.failure ? safe_text(job.failure, false) : NULL;
    g_free(job.failure);
    if (failure)
        json_object_set_string_member(outcome, "failure", failure);
    if (report)
        json_object_set_string_member(outcome, "report", report);
    *is_last = status == MR_CANCELLED;
    return object_text(outcome);
}

static void collect(int64_t number, const char *text, void *user)
{
    sweeping *self = user;
    JsonNode *parsed = take_json(g_strdup(text));
    JsonObject *outcome = json_node_get_object(parsed);
    json_array_add_element(self->outcomes, parsed);
    json_object_set_int_member(outcome, "number", number);
    self->worst_status = MAX(self->worst_status, (int)member_number(outcome, "status"));
    g_autoptr(GList) names =
        json_object_get_members(json_object_get_object_member(outcome, "results"));
    for (const GList *name = names; name; name = name->next) {
        if (!g_ptr_array_find_with_equal_func(self->result_names, name->data, g_str_equal, NULL))
            g_ptr_array_add(self->result_names, g_strdup(name->data));
    }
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
    for (guint place = 0; place < json_array_get_length(self->outcomes); place++) {
        JsonObject *each = json_array_get_object_element(self->outcomes, place);
        const guint number = (guint)member_number(each, "number");
        const int status = (int)member_number(each, "status");
        for (guint axis = 0; axis < self->points.axis_count; axis++)
            table_text(rows, grid_value(&self->points, number, axis));
        JsonObject *results = json_object_get_object_member(each, "results");
        for (guint i = 0; i < self->result_names->len; i++)
            table_text(rows, json_object_get_string_member_with_default(
                                 results, self->result_names->pdata[i], "-"));
        const char *ending = status == MR_CANCELLED ? "interrupted" : "failed";
        table_text(rows, status ? ending : with_status ? "done" : "");
    }
    table_print(rows, stdout);
}

/* Their messages may have scrolled away long ago. */
static void recall_failures(const sweeping *self)
{
    for (guint place = 0; place < json_array_get_length(self->outcomes); place++) {
        JsonObject *each = json_array_get_object_element(self->outcomes, place);
        const int status = (int)member_number(each, "status");
        g_autofree char *shown =
            grid_settings(&self->points, (guint)member_number(each, "number"), true);
        if (status != MR_CANCELLED && json_object_has_member(each, "failure"))
            complain(status, "%s failed: %s", shown, member_text(each, "failure"));
    }
}

/* {points: [{params, status, report}]} */
static char *joint_report(const sweeping *self)
{
    JsonArray *points = json_array_new();
    for (guint place = 0; place < json_array_get_length(self->outcomes); place++) {
        JsonObject *each = json_array_get_object_element(self->outcomes, place);
        const guint number = (guint)member_number(each, "number");
        const int status = (int)member_number(each, "status");
        JsonObject *entry = json_object_new(), *params = json_object_new();
        for (guint axis = 0; axis < self->points.axis_count; axis++) {
            g_autofree char *value = g_utf8_make_valid(grid_value(&self->points, number, axis), -1);
            json_object_set_string_member(params, self->points.axes[axis].name, value);
        }
        json_object_set_object_member(entry, "params", params);
        json_object_set_int_member(entry, "status", status);
        if (json_object_has_member(each, "report"))
            json_object_set_member(entry, "report",
                                   json_from_string(member_text(each, "report"), NULL));
        json_array_add_object_element(points, entry);
    }
    g_autoptr(JsonObject) report = json_object_new();
    json_object_set_array_member(report, "points", points);
    return object_text(report);
}

static void sweeping_clear(sweeping *self)
{
    json_array_unref(self->outcomes);
    g_free(self->label);
    g_free(self->shown);
    g_free(self->is_loadable);
    g_strfreev(self->settings);
    g_ptr_array_unref(self->result_names);
    naming_clear(&self->names);
    grid_clear(&self->points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sweeping, sweeping_clear)

int sweep(char **texts, point *common, point_loader *load_point, int (*run_point)(point *job))
{
    g_auto(sweeping) self = {
        .common = common,
        .load_point = load_point,
        .run_point = run_point,
        .outcomes = json_array_new(),
        .names = naming_new(),
        .result_names = g_ptr_array_new_with_free_func(g_free),
    };
    if (grid_read(&self.points, texts))
        return MR_INVALID;
    self.is_loadable = g_new0(bool, self.points.point_count);
    const int refusal = check_points(&self);
    if (refusal)
        return refusal;
    g_autoptr(mr_error) error = NULL;
    const mr_cluster_jobs jobs = {sizeof jobs, self.points.point_count, run_one, collect, &self};
    mr_cluster_share(cluster, &jobs, &error);
    const int failure = ranks_settle(error);
    if (failure || !is_first_rank())
        return failure;
    const int status = self.worst_status;
    if (self.result_names->len > 0 || status)
        print_results(&self, status != 0);
    fflush(stdout);
    recall_failures(&self);
    common->report = joint_report(&self);
    return status;
}
