/* The functions with which units declare live sources and sinks. */
#include "engine/graph/blocks.h"
#include "engine/graph/instance.h"
#include "engine/live/follow.h"
#include "engine/live/ring.h"

enum { LEAST_LENGTH = 1 << 10 };

static void start(mr_unit *unit, void *data)
{
    const live_source *self = data;
    if (self->given.start)
        self->given.start(unit, self->data);
}

static void serve(mr_unit *unit, const mr_call *call)
{
    if (!ring_read(((const live_source *)call->data)->ring, call->origin, call->outputs))
        mr_fail(unit, "the workflow needs frame %" G_GINT64_FORMAT ", which is no longer held",
                call->origin[0]);
}

static void stop(mr_unit *unit, void *data)
{
    const live_source *self = data;
    if (self->given.stop)
        self->given.stop(unit, self->data);
}

static void release(void *memory)
{
    live_source *self = memory;
    g_hash_table_unref(self->sinks);
    g_hash_table_unref(self->answers);
    g_array_unref(self->lags);
}

bool is_live_source(const node *task)
{
    return task->kind == NODE_HOST && task->task->host.functions.run == serve;
}

live_source *live_source_of(const mr_workflow *workflow)
{
    const node *frames =
        (workflow->stream.first ? workflow->stream.first : workflow)->stream.frames;
    return frames ? frames->operands[0]->task->host.data : NULL;
}

mr_value *mr_live_frames(mr_unit *unit, const mr_live_source *source, void *data)
{
    static const mr_host_functions functions = {sizeof functions, start, serve, .stop = stop};
    if (!unit_can_describe(unit))
        return NULL;
    workflow_stream *stream = &unit->instance->workflow->stream;
    live_source *self = mr_allocate(unit, sizeof *self, release);
    *self = (live_source){.data = data,
                          .sinks = g_hash_table_new(NULL, NULL),
                          .answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .lags = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    options_take(&self->given, sizeof self->given, source);
    const mr_shape frame = self->given.frame;
    const int64_t count = frame.rank < MR_MAX_RANK ? mr_shape_count(frame) : 0;
    if (stream->frames)
        mr_fail(unit, "a workflow has one live source, and '%s' is that",
                unit_instance_name(stream->frames->unit));
    else if (count <= 0 || count > MR_MAX_ELEMENTS / LEAST_LENGTH || !self->given.receive)
        mr_fail(unit, "a live source cannot have frames of shape %s", mr_shape_text(frame).text);
    else if (unit->loop || unit->gate)
        mr_fail(unit, "a live source cannot be in a loop, or have a `when` that data decide");
    if (count <= 0 || mr_failed(unit))
        return NULL;
    self->frame_bytes = count * (int64_t)mr_type_size(self->given.type);
    if (!stream->first)
        stream->length = MR_MAX_ELEMENTS / 2 / count >> stream->halvings;
    mr_shape shape = {frame.rank + 1, {stream->length}};
    memcpy(shape.extent + 1, frame.extent, frame.rank * sizeof(int64_t));
    mr_task *task = mr_host_task(unit, &functions, self);
    mr_task_grain(task, block_finest_grain(shape));
    task->info->host.is_concurrent = true;
    stream->check = live_check;
    return stream->frames = mr_task_output(task, self->given.type, shape);
}

static void release_counts(void *memory)
{
    g_hash_table_unref(*(GHashTable **)memory);
}

/* Tells this question from the unit's others. */
static char *question_of(mr_unit *unit)
{
    GHashTable **counts = mr_shared(unit, "engine/live", sizeof *counts, release_counts);
    *counts = *counts ? *counts : g_hash_table_new(g_str_hash, g_str_equal);
    const int count = GPOINTER_TO_INT(g_hash_table_lookup(*counts, mr_name(unit)));
    g_hash_table_insert(*counts, (char *)mr_name(unit), GINT_TO_POINTER(count + 1));
    return g_strdup_printf("%d %s", count, mr_name(unit));
}

/* In a short stream a slice cannot be told from the rest, so later builds get the first's answers.
 */
int mr_live_axis(mr_unit *unit, const mr_value *value)
{
    const mr_workflow *workflow = unit->instance ? unit->instance->workflow : NULL;
    if (!value || mr_failed(unit) || !workflow || !workflow->stream.frames ||
        unit->graph != workflow->graph)
        return -1;
    GHashTable *answers = live_source_of(workflow)->answers;
    g_autofree char *question = question_of(unit);
    if (workflow->stream.first)
        return GPOINTER_TO_INT(g_hash_table_lookup(answers, question)) - 1;
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, (node *)value);
    g_autofree flow_fact *facts = flow_follow(unit->graph, roots, NULL);
    const flow_fact *fact = &facts[value->id];
    if (fact->kind == FLOW_REFUSED)
        flow_refuse(fact->culprit, fact->why, &unit->error);
    if (fact->kind != FLOW_MOVING || value->loop)
        return -1;
    g_hash_table_insert(answers, g_steal_pointer(&question), GINT_TO_POINTER(fact->axis + 1));
    return fact->axis;
}

void mr_live_warn(mr_unit *unit, const char *text)
{
    if (unit->instance && unit_can_describe(unit))
        ((unit_instance *)unit->instance)->last_warning = mr_format(unit, "%s", text);
}

void mr_task_live(mr_task *task)
{
    const mr_workflow *workflow = task ? task->unit->instance->workflow : NULL;
    if (!workflow || mr_failed(task->unit))
        return;
    if (!node_is_sink(task->node) || !task->node->operand_count) {
        mr_fail(task->unit, "mr_task_live is for sinks that have their inputs");
        return;
    }
    mr_shape grain = task->node->operands[0]->shape;
    grain.extent[0] = 1;
    mr_task_grain(task, grain);
    if (workflow->stream.frames && !workflow->stream.first)
        g_hash_table_add(live_source_of(workflow)->sinks, task->node);
}

bool mr_is_stopping(const mr_unit *unit)
{
    return unit->instance->workflow->is_stopping;
}
