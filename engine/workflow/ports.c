/* The outermost workflow's inputs and outputs: host tasks on the host program's arrays. */
#include "engine/graph/blocks.h"
#include "engine/workflow/scope.h"

static void start_input(mr_unit *unit, void *data)
{
    const workflow_port *port = data;
    if (!port->array.data && mr_array_bytes(&port->array))
        mr_fail(unit, "this input has no data: give it some with mr_run_bind()");
}

static void run_input(G_GNUC_UNUSED mr_unit *unit, const mr_call *call)
{
    const workflow_port *port = call->data;
    block_copy(&port->array, call->origin, &call->outputs[0], false);
}

static const mr_declared_input *find_declared(const mr_declared_input *declared, const char *name)
{
    for (; declared && declared->name; declared++)
        if (strcmp(declared->name, name) == 0)
            return declared;
    return NULL;
}

static void open_input(mr_unit *unit, const mr_declared_input *declared)
{
    static const mr_host_functions functions = {sizeof functions, start_input, run_input};
    if (!declared)
        mr_fail(unit, "nothing gives this input: use the file through a `workflow` unit's `with`, "
                      "or declare the input when loading it from a program");
    else if ((unsigned)declared->type >= MR_TYPE_COUNT ||
             (unsigned)declared->shape.rank > MR_MAX_RANK)
        mr_fail(unit, "this input is declared with an invalid type or number of axes");
    if (!declared || mr_failed(unit))
        return;
    workflow_port *port = mr_allocate(unit, sizeof *port, NULL);
    *port = (workflow_port){mr_name(unit), {declared->type, declared->shape, NULL}};
    g_ptr_array_add(unit->instance->workflow->inputs, port);
    mr_task *task = mr_host_task(unit, &functions, port);
    mr_task_grain(task, block_finest_grain(declared->shape));
    mr_output(unit, "out", mr_task_output(task, declared->type, declared->shape));
}

bool ports_open_inputs(mr_unit *unit, const scope *top)
{
    const mr_declared_input *declared = top->loader->options->inputs;
    for (const mr_declared_input *each = declared; each && each->name; each++)
        if (!scope_find(top, each->name))
            return unit_fail_at(unit, (position){0}, "the workflow has no input '%s'", each->name);
    for (guint place = 0; place < top->entries->len && !mr_failed(unit); place++) {
        unit->instance = ((const entry *)top->entries->pdata[place])->instance;
        open_input(unit, find_declared(declared, mr_name(unit)));
    }
    unit->instance = NULL;
    return !mr_failed(unit);
}

typedef struct {
    workflow_port port;
    const node *value;
} output_port;

static void start_output(mr_unit *unit, void *data)
{
    output_port *self = data;
    block_begin_gathering(unit, &self->port.array, self->value, true);
}

static void run_output(G_GNUC_UNUSED mr_unit *unit, const mr_call *call)
{
    output_port *self = call->data;
    block_gather(&self->port.array, self->value, call);
}

static void release_output(void *memory)
{
    g_free(((output_port *)memory)->port.array.data);
}

static void open_output(mr_unit *unit, node *value)
{
    static const mr_host_functions functions = {sizeof functions, start_output, run_output};
    output_port *self = mr_allocate(unit, sizeof *self, release_output);
    *self = (output_port){{mr_name(unit), {value->type, value->shape}}, value};
    g_ptr_array_add(unit->instance->workflow->outputs, &self->port);
    mr_task *task = mr_host_task(unit, &functions, self);
    mr_task_input(task, value);
    mr_task_grain(task, block_finest_grain(value->shape));
}

bool ports_open_outputs(mr_unit *unit, const scope *top)
{
    const GPtrArray *outputs = top->inclusion->outputs;
    for (guint place = 0; place < outputs->len && !mr_failed(unit); place++) {
        unit->instance = ((const entry *)outputs->pdata[place])->instance;
        if (!unit->instance->is_unchecked)
            open_output(unit, unit->instance->outputs[0].value);
    }
    unit->instance = NULL;
    return !mr_failed(unit);
}
