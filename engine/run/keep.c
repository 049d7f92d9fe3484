/* The probe that keeps a value on the host, or only a summary of it. */
#include "engine/graph/blocks.h"
#include "engine/run/probes.h"

#include <math.h>

void summary_add(value_summary *self, const mr_array *array)
{
    const int64_t count = mr_shape_count(array->shape);
    const bool is_complex = mr_type_is_complex(array->type);
    for (int64_t index = 0; index < count; index++) {
        const double real = mr_array_real(array, index);
        const double imaginary = is_complex ? mr_array_imaginary(array, index) : 0;
        if (isnan(real) || isnan(imaginary)) {
            self->nan_count++;
            continue;
        }
        const double number = is_complex ? hypot(real, imaginary) : real;
        self->min = self->count && self->min < number ? self->min : number;
        self->max = self->count && self->max > number ? self->max : number;
        self->sum += number;
        self->count++;
    }
}

static void start(mr_unit *unit, void *data)
{
    kept_value *self = data;
    self->is_seen = false;
    block_begin_gathering(unit, &self->array, self->value, self->is_whole);
}

static void run(G_GNUC_UNUSED mr_unit *unit, const mr_call *call)
{
    kept_value *self = call->data;
    bool is_first = true;
    for (int axis = 0; axis < self->array.shape.rank; axis++)
        is_first &= call->origin[axis] == 0;
    /* Each pass of a loop starts afresh. */
    if (is_first)
        self->summary = (value_summary){0};
    self->is_seen = true;
    summary_add(&self->summary, &call->inputs[0]);
    block_gather(&self->array, self->value, call);
}

static void release(void *memory)
{
    g_free(((kept_value *)memory)->array.data);
}

kept_value *probe_keep(mr_unit *unit, node *value, bool is_whole)
{
    static const mr_host_functions functions = {sizeof functions, start, run};
    kept_value *self = mr_allocate(unit, sizeof *self, release);
    *self = (kept_value){value, {value->type, value->shape}, .is_whole = is_whole};
    mr_task *task = mr_host_task(unit, &functions, self);
    mr_task_input(task, value);
    mr_task_grain(task, block_finest_grain(value->shape));
    return self;
}
