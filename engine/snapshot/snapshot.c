/* The snapshot of one execution. */
#include "engine/snapshot/snapshot.h"

#include "engine/graph/context.h"
#include "engine/snapshot/origin.h"

enum { DEFAULT_SECONDS = 60 };

/* Gives `done`. If that is false, takes over the cause and says what it prevented. */
static bool explain(const snapshot *self, bool done, const char *action, mr_error **cause,
                    mr_error **error)
{
    if (done)
        return true;
    error_set(error, (*cause)->status, "cannot %s '%s': %s", action, self->options->snapshot,
              (*cause)->message);
    g_clear_pointer(cause, mr_error_free);
    return false;
}

#define RESUMING "resume from the snapshot in"
#define SAVING "save a snapshot in"

static bool take_over(snapshot *self, mr_error **error)
{
    mr_error *cause = NULL;
    g_autoptr(JsonObject) saved = archive_read(self->archive, &cause);
    const bool fits = saved && origin_compare(field_object(saved, "origin"),
                                              field_object(self->contents, "origin"),
                                              self->workflow->resumes, &cause);
    if (!explain(self, fits, RESUMING, &cause, error))
        return false;
    json_object_unref(self->contents);
    self->contents = g_steal_pointer(&saved);
    json_object_remove_member(self->contents, "finished");
    return true;
}

/* A run that finished has written all that it had to, and a snapshot may have nothing in it. */
static bool may_replace(const snapshot *self, mr_error **error)
{
    g_autoptr(JsonObject) saved = NULL;
    if (!archive_peek(self->archive, &saved, error))
        return false;
    const bool has_work = !saved || field_object(saved, "loops") || field_object(saved, "stages");
    return !has_work || field_is_true(saved, "finished") ||
           error_set(error, MR_INVALID,
                     "it may hold the work of a run that has not finished; go on from it with "
                     "--resume, or remove it to start afresh");
}

static bool begin(snapshot *self, mr_error **error)
{
    const mr_run_options *options = self->options;
    mr_error *cause = NULL;
    self->archive = archive_open(options->snapshot, self->workflow->claims, &cause);
    if (!explain(self, self->archive, "keep snapshots in", &cause, error))
        return false;
    json_object_set_object_member(self->contents, "origin", origin_describe(self->workflow));
    if (archive_has_index(self->archive))
        return options->resume ? take_over(self, error)
                               : explain(self, may_replace(self, &cause), "replace the snapshot in",
                                         &cause, error);
    if (options->resume)
        event_say(&options->listener, MR_EVENT_NOTE,
                  "there is no snapshot in '%s': starting afresh", options->snapshot);
    return true;
}

snapshot *snapshot_open(const mr_workflow *workflow, const mr_run_options *options,
                        mr_error **error)
{
    snapshot *self = g_new(snapshot, 1);
    *self = (snapshot){workflow, options, .contents = json_object_new()};
    if (!begin(self, error)) {
        snapshot_close(self);
        return NULL;
    }
    self->saved_at = g_get_monotonic_time();
    return self;
}

void snapshot_close(snapshot *self)
{
    if (!self)
        return;
    archive_close(self->archive);
    json_object_unref(self->contents);
    g_free(self);
}

bool snapshot_is_due(const snapshot *self)
{
    const double every = self->options->snapshot_every;
    return (double)(g_get_monotonic_time() - self->saved_at) >=
           (every > 0 ? every : DEFAULT_SECONDS) * G_USEC_PER_SEC;
}

JsonObject *snapshot_part(snapshot *self, const char *name)
{
    JsonObject *part = field_object(self->contents, name);
    return part ? part : json_put_object(self->contents, name);
}

bool snapshot_commit(snapshot *self, mr_error **error)
{
    mr_error *cause = NULL;
    /* It must not vouch for outputs that a power cut would take back. */
    const bool done = claims_sync(self->workflow->claims, &cause) &&
                      archive_commit(self->archive, self->contents, &cause);
    /* Counted from the end, so that a slow disk still leaves time for work. */
    self->saved_at = g_get_monotonic_time();
    return explain(self, done, SAVING, &cause, error);
}

bool snapshot_finish(snapshot *self, mr_error **error)
{
    if (!self || !archive_has_index(self->archive))
        return true;
    json_object_remove_member(self->contents, "stages");
    json_object_set_boolean_member(self->contents, "finished", true);
    return snapshot_commit(self, error);
}

bool snapshot_put(snapshot *self, const mr_array *array, JsonObject *entry, mr_error **error)
{
    mr_error *cause = NULL;
    return explain(self, archive_put(self->archive, array, entry, &cause), SAVING, &cause, error);
}

GMappedFile *snapshot_get(const snapshot *self, JsonObject *entry, mr_array *array,
                          mr_error **error)
{
    mr_error *cause = NULL;
    GMappedFile *mapping = archive_get(self->archive, entry, array, &cause);
    explain(self, mapping, RESUMING, &cause, error);
    return mapping;
}

bool snapshot_misfit(const snapshot *self, const unit_instance *unit, mr_error **error)
{
    return error_set(error, MR_INVALID,
                     "cannot " RESUMING " '%s': what it holds for unit '%s' does not fit that unit",
                     self->options->snapshot, unit_instance_name(unit));
}
