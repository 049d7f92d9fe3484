/* Turns the library's plain values into Python's, and back. */
#include "core.h"

PyObject *tuple_of_integers(const int64_t *items, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int place = 0; tuple && place < count; place++) {
        PyObject *item = PyLong_FromLongLong(items[place]);
        if (!item || PyTuple_SetItem(tuple, place, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

int integers_of_tuple(PyObject *tuple, int64_t items[MR_MAX_RANK])
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > MR_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "an array may have %d axes, not %zd", MR_MAX_RANK, count);
    for (Py_ssize_t place = 0; !PyErr_Occurred() && place < count; place++)
        items[place] = PyLong_AsLongLong(PyTuple_GetItem(tuple, place));
    return PyErr_Occurred() ? -1 : (int)count;
}

PyObject *copy_of_array(const mr_array *array)
{
    return Py_BuildValue(
        "iNN", array->type, tuple_of_integers(array->shape.extent, array->shape.rank),
        PyByteArray_FromStringAndSize(array->data, (Py_ssize_t)mr_array_bytes(array)));
}

const char **texts_of_list(PyObject *list)
{
    const Py_ssize_t count = PyList_Size(list);
    char **texts = count < 0 ? NULL : PyMem_Calloc(count + 1, sizeof(char *));
    for (Py_ssize_t place = 0; texts && place < count; place++) {
        if (PyBytes_AsStringAndSize(PyList_GetItem(list, place), &texts[place], NULL) < 0) {
            PyMem_Free(texts);
            return NULL;
        }
    }
    if (!texts && count >= 0)
        PyErr_NoMemory();
    return (const char **)texts;
}

PyObject *take_text(char *text, mr_error *error)
{
    if (!text)
        return error ? raise_error(error) : Py_NewRef(Py_None);
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
    mr_free(text);
    return result;
}
