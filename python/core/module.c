/* The module millrace._core: its errors, and its functions that need no loaded workflow. */
#include "core.h"

enum { MOST_DEVICES = 256 };

static PyObject *make_error;
static hearer devices_hearer;

/* No one call is to blame for what the devices tell. */
static void hear_devices(const mr_event *event, void *user)
{
    hear(event, user);
    const PyGILState_STATE state = PyGILState_Ensure();
    if (hearer_raises(user))
        PyErr_WriteUnraisable(NULL);
    PyGILState_Release(state);
}

static const mr_listener devices_listener = {hear_devices, &devices_hearer};

/* The GIL keeps other Python threads from the environment while the workarounds change it. */
mr_devices *all_devices(void)
{
    static mr_devices *devices;
    const mr_devices_options options = {sizeof options, .listener = devices_listener};
    if (!devices)
        devices = mr_devices_new(&options);
    return devices;
}

PyObject *raise_error(mr_error *error)
{
    PyObject *made =
        PyObject_CallFunction(make_error, "iyyyyii", error->status, error->message, error->cause,
                              error->unit, error->file, error->line, error->column);
    if (made)
        PyErr_SetObject((PyObject *)Py_TYPE(made), made);
    Py_XDECREF(made);
    mr_error_free(error);
    return NULL;
}

static PyObject *set_up(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *errors, *listener;
    unsigned long main_thread;
    if (!PyArg_ParseTuple(arguments, "OOk", &errors, &listener, &main_thread))
        return NULL;
    Py_XDECREF(make_error);
    Py_XDECREF(devices_hearer.function);
    make_error = Py_NewRef(errors);
    devices_hearer.function = Py_NewRef(listener);
    interrupts_set_up(main_thread);
    Py_RETURN_NONE;
}

static PyObject *about(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return Py_BuildValue("sN", mr_version(), PyUnicode_DecodeFSDefault(mr_data_folder()));
}

static PyObject *summarise(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name, *text;
    if (!PyArg_ParseTuple(arguments, "yz", &name, &text))
        return NULL;
    mr_error *error = NULL;
    char *json;
    WITHOUT_GIL(json = text ? mr_workflow_summarise_text(text, name, &error)
                            : mr_workflow_summarise(name, &error));
    return take_text(json, error);
}

static PyObject *units(PyObject *Py_UNUSED(module), PyObject *plugins)
{
    const mr_load_options options = {sizeof options, .plugins = texts_of_list(plugins)};
    if (!options.plugins)
        return NULL;
    mr_error *error = NULL;
    char *json;
    WITHOUT_GIL(json = mr_units_describe(&options, &error));
    PyMem_Free((void *)options.plugins);
    return take_text(json, error);
}

static PyObject *find_devices(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *spec;
    if (!PyArg_ParseTuple(arguments, "z", &spec))
        return NULL;
    mr_devices *devices = all_devices();
    mr_error *error = NULL;
    int places[MOST_DEVICES], count;
    WITHOUT_GIL(count = mr_devices_find(devices, spec, places, MOST_DEVICES, &error));
    int64_t wide[MOST_DEVICES];
    count = Py_MIN(count, MOST_DEVICES);
    for (int place = 0; place < count; place++)
        wide[place] = places[place];
    return count ? tuple_of_integers(wide, count) : raise_error(error);
}

static PyObject *select_device(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *spec;
    if (!PyArg_ParseTuple(arguments, "z", &spec))
        return NULL;
    mr_devices *devices = all_devices();
    mr_error *error = NULL;
    int place;
    WITHOUT_GIL(place = mr_devices_select(devices, spec, MR_F32, &devices_listener, &error));
    return place < 0 ? raise_error(error) : PyLong_FromLong(place);
}

static PyObject *describe_device(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int place, is_full;
    if (!PyArg_ParseTuple(arguments, "ip", &place, &is_full))
        return NULL;
    mr_devices *devices = all_devices();
    char *json;
    WITHOUT_GIL(json = (is_full ? mr_devices_describe : mr_devices_summarise)(devices, place));
    return take_text(json, NULL);
}

static PyObject *ratings(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int place;
    if (!PyArg_ParseTuple(arguments, "i", &place))
        return NULL;
    mr_devices *devices = all_devices();
    char *json;
    WITHOUT_GIL(json = mr_ratings_describe(devices, place));
    return take_text(json, NULL);
}

static PyObject *rate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    mr_measure_options options = {sizeof options, .listener = devices_listener};
    int place;
    long long side;
    if (!PyArg_ParseTuple(arguments, "izL", &place, &options.types, &side))
        return NULL;
    options.side = side;
    mr_devices *devices = all_devices();
    mr_error *error = NULL;
    bool done;
    WITHOUT_GIL(done = mr_devices_rate(devices, place, &options, &error));
    return done ? Py_NewRef(Py_None) : raise_error(error);
}

static PyMethodDef functions[] = {
    {"set_up", set_up, METH_VARARGS},
    {"about", about, METH_NOARGS},
    {"summarise", summarise, METH_VARARGS},
    {"units", units, METH_O},
    {"find_devices", find_devices, METH_VARARGS},
    {"select_device", select_device, METH_VARARGS},
    {"describe_device", describe_device, METH_VARARGS},
    {"ratings", ratings, METH_VARARGS},
    {"rate", rate, METH_VARARGS},
    {NULL},
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "millrace._core", NULL, -1, functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, plan_functions) < 0 ||
                   PyModule_AddFunctions(module, dlpack_functions) < 0 ||
                   PyModule_AddFunctions(module, buffer_functions) < 0))
        Py_CLEAR(module);
    return module;
}
