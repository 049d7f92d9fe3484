/* The outermost workflow's inputs and outputs: host tasks on the host program's arrays. */
#include "engine/graph/blocks.h"
#include "engine/graph/task.h"
#include "engine/workflow/scope.h"
#include "engine/workflow/strides.h"

typedef struct {
    workflow_port port;
    int64_t strides[MR_MAX_RANK];
    strided_span span; /* of one on a device */
    mr_array lent;     /* that span */
} input_port;

static void start_input(mr_unit *unit, void *data)
{
    input_port *self = data;
    const mr_array *array = &self->port.array;
    if (!array->data && mr_array_bytes(array))
        mr_fail(unit, "this input has no data: give it some with mr_run_bind()");
    self->lent.data =
        array->data ? (char *)array->data - self->span.lead * mr_type_size(array->type) : NULL;
}

static void run_input(G_GNUC_UNUSED mr_unit *unit, const mr_call *call)
{
    const input_port *self = call->data;
    if (self->port.is_strided)
        strides_gather(self->port.array.data, self->strides, call->origin, &call->outputs[0]);
    else
        block_copy(&self->port.array, call->origin, &call->outputs[0], false);
}

static mr_layout find_layout(const mr_layout *layouts, const char *name)
{
    for (; layouts && layouts->name; layouts++)
        if (strcmp(layouts->name, name) == 0)
            return *layouts;
    return (mr_layout){0};
}

static node *input_value(mr_unit *unit, input_port *self)
{
    static const mr_host_functions functions = {sizeof functions, start_input, run_input};
    const mr_array *array = &self->port.array;
    mr_task *task = mr_host_task(unit, &functions, self);
    if (task && self->port.on_device)
        task->info->host.lent = &self->lent;
    else
        mr_task_grain(task, block_finest_grain(array->shape));
    if (!self->port.on_device || !self->port.is_strided)
        return mr_task_output(task, array->type, array->shape);
    if (!strides_span(array->shape, self->strides, &self->span))
        mr_fail(unit, "this input's strides reach past the most elements that an array may have");
    if (task)
        task->info->host.is_looked_up = self->span.is_flat;
    return strides_view(unit, mr_task_output(task, array->type, self->span.shape), array->shape,
                        self->strides, &self->span);
}

static const mr_declared_input *find_declared(const mr_declared_input *declared, const char *name)
{
    for (; declared && declared->name; declared++)
        if (strcmp(declared->name, name) == 0)
            return declared;
    return NULL;
}

static void open_input(mr_unit *unit, const mr_declared_input *declared, mr_layout layout)
{
    if (!declared)
        mr_fail(unit, "nothing gives this input: use the file through a `workflow` unit's `with`, "
                      "or declare the input when loading it from a program");
    else if ((unsigned)declared->type >= MR_TYPE_COUNT ||
             (unsigned)declared->shape.rank > MR_MAX_RANK)
        mr_fail(unit, "this input is declared with an invalid type or number of axes");
    if (!declared || mr_failed(unit))
        return;
    input_port *self = mr_allocate(unit, sizeof *self, NULL);
    *self = (input_port){
        {mr_name(unit),
         {declared->type, declared->shape, NULL},
         .on_device = layout.on_device,
         .is_strided = layout.strides && strides_matter(declared->shape, layout.strides)}};
    if (self->port.is_strided)
        memcpy(self->strides, layout.strides, declared->shape.rank * sizeof(int64_t));
    g_ptr_array_add(unit->instance->workflow->inputs, &self->port);
    node *value = input_value(unit, self);
    mr_output(unit, "out", layout.is_count ? mr_as_count(unit, value) : value);
}

bool ports_open_inputs(mr_unit *unit, const scope *top)
{
    const mr_declared_input *declared = top->loader->options->inputs;
    for (const mr_declared_input *each = declared; each && each->name; each++)
        if (!scope_find(top, each->name))
            return unit_fail_at(unit, (position){0}, "the workflow has no input '%s'", each->name);
    for (const mr_layout *each = top->loader->options->layouts; each && each->name; each++)
        if (!find_declared(declared, each->name))
            return unit_fail_at(unit, (position){0}, "'%s' has a layout, but is no declared input",
                                each->name);
    for (guint place = 0; place < top->entries->len && !mr_failed(unit); place++) {
        unit->instance = ((const entry *)top->entries->pdata[place])->instance;
        open_input(unit, find_declared(declared, mr_name(unit)),
                   find_layout(top->loader->options->layouts, mr_name(unit)));
    }
    unit->instance = NULL;
    return !mr_failed(unit);
}

typedef struct {
    workflow_port port;
    const node *value;
    void *own; /* the memory that serves where the program binds none */
} output_port;

static void start_output(mr_unit *unit, void *data)
{
    output_port *self = data;
    mr_array *array = &self->port.array;
    const bool needs_memory = !array->data && !self->port.on_device;
    if (self->port.on_device && !array->data && node_bytes(self->value))
        mr_fail(unit, "this output has no memory: give it some with mr_run_bind_output()");
    if (needs_memory)
        array->data = self->own;
    block_begin_gathering(unit, array, self->value, needs_memory);
    if (needs_memory)
        self->own = array->data;
}

static void run_output(G_GNUC_UNUSED mr_unit *unit, const mr_call *call)
{
    output_port *self = call->data;
    block_gather(&self->port.array, self->value, call);
}

static void release_output(void *memory)
{
    g_free(((output_port *)memory)->own);
}

static void open_output(mr_unit *unit, node *value, bool on_device)
{
    static const mr_host_functions functions = {sizeof functions, start_output, run_output};
    output_port *self = mr_allocate(unit, sizeof *self, release_output);
    const mr_array greatest = {value->type, value->shape};
    *self = (output_port){{mr_name(unit), greatest, greatest, on_device}, value};
    g_ptr_array_add(unit->instance->workflow->outputs, &self->port);
    mr_task *task = mr_host_task(unit, &functions, self);
    mr_task_input(task, value);
    if (task && on_device)
        task->info->host.lent = &self->port.array;
    else
        mr_task_grain(task, block_finest_grain(value->shape));
}

bool ports_open_outputs(mr_unit *unit, const scope *top)
{
    const GPtrArray *outputs = top->inclusion->outputs;
    for (guint place = 0; place < outputs->len && !mr_failed(unit); place++) {
        unit->instance = ((const entry *)outputs->pdata[place])->instance;
        if (!unit->instance->is_unchecked)
            open_output(unit, unit->instance->outputs[0].value,
                        top->loader->options->outputs_on_device);
    }
    unit->instance = NULL;
    return !mr_failed(unit);
}
