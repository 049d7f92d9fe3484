/* Binding a run's inputs and outputs to the host program's memory. */
#include "engine/run/peers.h"

#include <millrace/buffers.h>

static workflow_port *find_port(const GPtrArray *ports, const char *name)
{
    for (guint place = 0; place < ports->len; place++) {
        workflow_port *port = ports->pdata[place];
        if (strcmp(port->name, name) == 0)
            return port;
    }
    return NULL;
}

static bool check_ports(const mr_run *self, const GPtrArray *ports, mr_error **error)
{
    for (guint place = 0; place < ports->len; place++) {
        const workflow_port *port = ports->pdata[place];
        if (port->on_device && (self->devices->len > 1 || self->peers->is_shared))
            return error_set(error, MR_INVALID,
                             "'%s' is in one device's memory, so others cannot share the run",
                             port->name);
        if ((port->on_device || port->is_strided) && self->session.options.snapshot)
            return error_set(error, MR_INVALID,
                             "a run with snapshots needs '%s' on the host, and in C order",
                             port->name);
    }
    return true;
}

bool run_check_ports(const mr_run *self, mr_error **error)
{
    return check_ports(self, self->workflow->inputs, error) &&
           check_ports(self, self->workflow->outputs, error);
}

bool mr_run_bind(mr_run *run, const char *input, const mr_array *array, mr_error **error)
{
    workflow_port *port = find_port(run->workflow->inputs, input);
    if (!port)
        return error_set(error, MR_INVALID, "the workflow has no input '%s'", input);
    if (array->type != port->array.type || !mr_shape_equal(array->shape, port->array.shape))
        return error_set(error, MR_INVALID,
                         "the input '%s' was declared as %s %s, and must stay so", input,
                         mr_type_name(port->array.type), mr_shape_text(port->array.shape).text);
    port->array.data = array->data;
    return true;
}

bool mr_run_bind_output(mr_run *run, const char *output, void *data, mr_error **error)
{
    workflow_port *port = find_port(run->workflow->outputs, output);
    if (!port)
        return error_set(error, MR_INVALID, "the workflow has no output '%s'", output);
    port->array.data = data;
    return true;
}

const mr_array *mr_run_output(const mr_run *run, const char *output)
{
    const workflow_port *port = find_port(run->workflow->outputs, output);
    return port && port->array.data ? &port->array : NULL;
}

const mr_array *mr_workflow_output(const mr_workflow *workflow, const char *output)
{
    const workflow_port *port = find_port(workflow->outputs, output);
    return port ? &port->greatest : NULL;
}

void mr_run_follow(mr_run *run, void *stream)
{
    run->session.stream = stream;
}
