/* A workflow that is loaded for some inputs, and its run. Python holds them in a capsule. */
#include "core.h"

#include <stdatomic.h>

#define CAPSULE "millrace.plan"

typedef struct {
    mr_workflow *workflow;
    mr_run *run; /* or NULL */
    hearer hearer;
    PyObject *names; /* keeps the texts of the next two */
    mr_declared_input *inputs;
    const char **outputs;
    bool is_busy;
    atomic_bool is_cancelled; /* the execution in progress, by cancel() */
} plan;

static void plan_free(PyObject *capsule)
{
    plan *self = PyCapsule_GetPointer(capsule, CAPSULE);
    WITHOUT_GIL(mr_run_free(self->run); mr_workflow_free(self->workflow));
    Py_XDECREF(self->hearer.function);
    Py_XDECREF(self->names);
    PyMem_Free(self->inputs);
    PyMem_Free((void *)self->outputs);
    PyMem_Free(self);
}

/* A converter for PyArg_ParseTuple(). */
static int idle_plan(PyObject *capsule, void *into)
{
    plan *self = *(plan **)into = PyCapsule_GetPointer(capsule, CAPSULE);
    if (self && self->is_busy)
        PyErr_SetString(PyExc_RuntimeError, "a workflow cannot be used from within its own call");
    return self && !self->is_busy;
}

/* Gives None, or raises what went wrong first. */
static PyObject *outcome(plan *self, mr_error *error)
{
    if (!hearer_raises(&self->hearer) && PyErr_CheckSignals() == 0)
        return error ? raise_error(error) : Py_NewRef(Py_None);
    mr_error_free(error);
    return NULL;
}

typedef int64_t stride_list[MR_MAX_RANK];

static bool declare(PyObject *entry, mr_declared_input *input, mr_layout *layout, int64_t *strides)
{
    PyObject *shape, *steps, *device;
    int type, is_count;
    if (!PyArg_ParseTuple(entry, "s(iOOOp)", &input->name, &type, &shape, &steps, &device,
                          &is_count))
        return false;
    input->type = type;
    input->shape.rank = integers_of_tuple(shape, input->shape.extent);
    *layout = (mr_layout){input->name, device != Py_None, is_count};
    layout->strides = steps == Py_None ? NULL : strides;
    return input->shape.rank >= 0 && (!layout->strides || integers_of_tuple(steps, strides) >= 0);
}

static PyObject *load_into(plan *self, const char *name, const char *text, PyObject *inputs,
                           mr_load_options *options)
{
    const Py_ssize_t count = PyList_Size(inputs);
    mr_layout *layouts = PyMem_Calloc(count + 1, sizeof *layouts);
    stride_list *strides = PyMem_Calloc(count + 1, sizeof *strides);
    options->inputs = self->inputs = PyMem_Calloc(count + 1, sizeof *self->inputs);
    options->layouts = layouts;
    options->listener = (mr_listener){hear, &self->hearer};
    bool is_ready = layouts && strides && self->inputs;
    if (!is_ready)
        PyErr_NoMemory();
    for (Py_ssize_t place = 0; is_ready && place < count; place++)
        is_ready = declare(PyList_GetItem(inputs, place), &self->inputs[place], &layouts[place],
                           strides[place]);
    mr_error *error = NULL;
    if (is_ready)
        WITHOUT_GIL(self->workflow = text ? mr_workflow_parse(text, name, options, &error)
                                          : mr_workflow_load(name, options, &error));
    PyMem_Free(layouts);
    PyMem_Free(strides);
    return is_ready ? outcome(self, error) : NULL;
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name, *text;
    PyObject *settings, *plugins, *inputs, *outputs, *listener;
    int on_device;
    if (!PyArg_ParseTuple(arguments, "yzOOO!OpO", &name, &text, &settings, &plugins, &PyList_Type,
                          &inputs, &outputs, &on_device, &listener))
        return NULL;
    plan *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(self, CAPSULE, plan_free);
    if (!capsule) {
        PyMem_Free(self);
        return NULL;
    }
    self->hearer.function = Py_NewRef(listener);
    self->names = Py_NewRef(arguments);
    self->outputs = texts_of_list(outputs);
    mr_load_options options = {sizeof options, .outputs_on_device = on_device};
    options.settings = self->outputs ? texts_of_list(settings) : NULL;
    options.plugins = options.settings ? texts_of_list(plugins) : NULL;
    PyObject *done = options.plugins ? load_into(self, name, text, inputs, &options) : NULL;
    PyMem_Free((void *)options.settings);
    PyMem_Free((void *)options.plugins);
    if (!done)
        Py_CLEAR(capsule);
    Py_XDECREF(done);
    return capsule;
}

static PyObject *output(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    plan *self;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", idle_plan, &self, &name))
        return NULL;
    const mr_array *array = mr_workflow_output(self->workflow, name);
    if (!array)
        return PyErr_Format(PyExc_ValueError, "the workflow no longer has the output '%s'", name);
    return Py_BuildValue("iN", array->type,
                         tuple_of_integers(array->shape.extent, array->shape.rank));
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    plan *self;
    mr_run_options options = {sizeof options};
    unsigned long long memory;
    int no_fuse, check_finite, keep_values, profile, resume;
    if (!PyArg_ParseTuple(arguments, "O&zKpppppy", idle_plan, &self, &options.device, &memory,
                          &no_fuse, &check_finite, &keep_values, &profile, &resume,
                          &options.snapshot))
        return NULL;
    options.memory = memory;
    options.no_fuse = no_fuse;
    options.check_finite = check_finite;
    options.keep_values = keep_values;
    options.profile = profile;
    options.resume = resume;
    options.snapshot = *options.snapshot ? options.snapshot : NULL;
    options.listener = (mr_listener){hear, &self->hearer};
    mr_devices *devices = all_devices();
    mr_error *error = NULL;
    mr_run *run;
    WITHOUT_GIL(run = mr_run_new(self->workflow, devices, &options, &error));
    self->run = self->hearer.run = run;
    return outcome(self, error);
}

static bool bind_all(plan *self, PyObject *addresses)
{
    Py_ssize_t next = 0;
    for (const mr_declared_input *input = self->inputs; input->name; input++) {
        PyObject *address = PyList_GetItem(addresses, next++);
        if (!address)
            return false;
        const mr_array array = {input->type, input->shape, PyLong_AsVoidPtr(address)};
        mr_run_bind(self->run, input->name, &array, NULL);
    }
    for (const char **name = self->outputs; *name; name++) {
        PyObject *address = PyList_GetItem(addresses, next++);
        if (!address)
            return false;
        mr_run_bind_output(self->run, *name, PyLong_AsVoidPtr(address), NULL);
    }
    return !PyErr_Occurred();
}

/* A cancelling that came too late for the last execution would end this one. */
static mr_error *execute_afresh(plan *self, bool is_watched)
{
    mr_error *error = NULL;
    if (mr_run_execute(self->run, &error) || error->status != MR_CANCELLED || self->is_cancelled ||
        self->hearer.type || (is_watched && interrupts_have_come()))
        return error;
    mr_error_free(error);
    return execute_afresh(self, is_watched);
}

/* None if all the outputs are full. */
static PyObject *rows_filled(const plan *self)
{
    PyObject *rows = NULL;
    for (int place = 0; self->outputs[place]; place++) {
        const mr_array *array = mr_run_output(self->run, self->outputs[place]);
        const mr_array *greatest = mr_workflow_output(self->workflow, self->outputs[place]);
        if (!array || mr_shape_equal(array->shape, greatest->shape))
            continue;
        rows = rows ? rows : PyList_New(0);
        PyObject *entry = rows ? Py_BuildValue("iL", place, (long long)*array->shape.extent) : NULL;
        if (!entry || PyList_Append(rows, entry) < 0)
            Py_CLEAR(rows);
        Py_XDECREF(entry);
        if (!rows)
            return NULL;
    }
    return rows ? rows : Py_NewRef(Py_None);
}

static PyObject *execute(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    plan *self;
    PyObject *addresses, *stream;
    if (!PyArg_ParseTuple(arguments, "O&OO!", idle_plan, &self, &addresses, &PyLong_Type,
                          &stream) ||
        !bind_all(self, addresses))
        return NULL;
    mr_run_follow(self->run, PyLong_AsVoidPtr(stream));
    self->hearer.progress_due = 0;
    self->is_cancelled = false;
    self->is_busy = true;
    const bool is_watched = interrupts_begin(self->run);
    mr_error *error;
    WITHOUT_GIL(error = execute_afresh(self, is_watched));
    if (is_watched)
        interrupts_end();
    self->is_busy = false;
    PyObject *done = outcome(self, error);
    Py_XDECREF(done);
    return done ? rows_filled(self) : NULL;
}

static PyObject *cancel(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    plan *self = PyCapsule_GetPointer(capsule, CAPSULE);
    if (self && self->is_busy) {
        self->is_cancelled = true;
        mr_run_cancel(self->run);
    }
    return self ? Py_NewRef(Py_None) : NULL;
}

static char *text_of(const plan *self, const char *what)
{
    static const struct {
        const char *name;
        char *(*make)(const mr_run *run);
    } of_runs[] = {{"report", mr_run_report}, {"plan", mr_run_plan}, {"timeline", mr_run_timeline}};
    for (size_t place = 0; place < sizeof of_runs / sizeof *of_runs; place++) {
        if (strcmp(what, of_runs[place].name) == 0)
            return self->run ? of_runs[place].make(self->run) : NULL;
    }
    if (strcmp(what, "graph") == 0)
        return mr_workflow_draw(self->workflow, self->run);
    return mr_dump_json(self->workflow, self->run,
                        strcmp(what, "full dump") == 0 ? MR_DUMP_ALL : MR_DUMP_PRETTY);
}

static PyObject *tell(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    plan *self;
    const char *what;
    if (!PyArg_ParseTuple(arguments, "O&s", idle_plan, &self, &what))
        return NULL;
    char *text;
    WITHOUT_GIL(text = text_of(self, what));
    return take_text(text, NULL);
}

static PyObject *value(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    plan *self;
    const char *unit, *port;
    if (!PyArg_ParseTuple(arguments, "O&sz", idle_plan, &self, &unit, &port))
        return NULL;
    const mr_array *array = self->run ? mr_run_value(self->run, unit, port) : NULL;
    return array ? copy_of_array(array) : Py_NewRef(Py_None);
}

PyMethodDef plan_functions[] = {
    {"load", load, METH_VARARGS},   {"output", output, METH_VARARGS},
    {"start", start, METH_VARARGS}, {"execute", execute, METH_VARARGS},
    {"cancel", cancel, METH_O},     {"tell", tell, METH_VARARGS},
    {"value", value, METH_VARARGS}, {NULL},
};
