/* Device memory of Millrace's own, which other libraries can share through DLPack. */
#include "dlpack.h"

#include <stdatomic.h>

#define CAPSULE "millrace.buffer"

/* Those libraries let go of it on any thread, without the GIL. */
typedef struct {
    atomic_int holders;
    mr_devices *devices;
    int place;
    void *memory;
} buffer;

static void let_go(buffer *self)
{
    if (--self->holders)
        return;
    mr_buffer_free(self->devices, self->place, self->memory);
    mr_thread_leave();
    free(self);
}

static void buffer_free(PyObject *capsule)
{
    buffer *self = PyCapsule_GetPointer(capsule, CAPSULE);
    WITHOUT_GIL(let_go(self));
}

static int buffer_of(PyObject *capsule, void *into)
{
    *(buffer **)into = PyCapsule_GetPointer(capsule, CAPSULE);
    return *(buffer **)into != NULL;
}

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int place;
    unsigned long long bytes;
    if (!PyArg_ParseTuple(arguments, "iK", &place, &bytes))
        return NULL;
    buffer *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = (buffer){1, all_devices(), place};
    mr_error *error = NULL;
    WITHOUT_GIL(self->memory = mr_buffer_new(self->devices, place, bytes, &error));
    if (!self->memory) {
        free(self);
        return raise_error(error);
    }
    PyObject *capsule = PyCapsule_New(self, CAPSULE, buffer_free);
    if (capsule)
        return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(self->memory));
    let_go(self);
    return NULL;
}

static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    buffer *self;
    unsigned long long address, bytes;
    int writes;
    if (!PyArg_ParseTuple(arguments, "O&KKp", buffer_of, &self, &address, &bytes, &writes))
        return NULL;
    void *host = (void *)(uintptr_t)address;
    mr_error *error = NULL;
    if (writes)
        WITHOUT_GIL(mr_buffer_write(self->devices, self->place, self->memory, host, bytes, &error));
    else
        WITHOUT_GIL(mr_buffer_read(self->devices, self->place, self->memory, host, bytes, &error));
    return error ? raise_error(error) : Py_NewRef(Py_None);
}

typedef struct {
    union {
        dl_managed plain;
        dl_versioned versioned;
    };
    int64_t shape[MR_MAX_RANK], strides[MR_MAX_RANK];
} loan;

static void release_plain(dl_managed *self)
{
    let_go(self->owner);
    free(self);
}

static void release_versioned(dl_versioned *self)
{
    let_go(self->owner);
    free(self);
}

/* A library that has taken the array has given the capsule another name. */
static void release_untaken(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, DL_CAPSULE))
        release_plain(PyCapsule_GetPointer(capsule, DL_CAPSULE));
    else if (PyCapsule_IsValid(capsule, DL_VERSIONED_CAPSULE))
        release_versioned(PyCapsule_GetPointer(capsule, DL_VERSIONED_CAPSULE));
}

static PyObject *share(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    buffer *self;
    PyObject *extents;
    int type, card, is_versioned;
    mr_shape shape;
    if (!PyArg_ParseTuple(arguments, "O&iOip", buffer_of, &self, &type, &extents, &card,
                          &is_versioned))
        return NULL;
    shape.rank = integers_of_tuple(extents, shape.extent);
    loan *made = shape.rank < 0 ? NULL : malloc(sizeof *made);
    if (!made)
        return shape.rank < 0 ? NULL : PyErr_NoMemory();
    for (int axis = 0; axis < shape.rank; axis++) {
        made->shape[axis] = shape.extent[axis];
        made->strides[axis] = mr_shape_span(shape, axis + 1, shape.rank);
    }
    const dl_tensor tensor = {self->memory,     DL_CUDA,     card,         shape.rank,
                              dl_type_of(type), made->shape, made->strides};
    if (is_versioned)
        made->versioned = (dl_versioned){{DL_MAJOR, 0}, self, release_versioned, 0, tensor};
    else
        made->plain = (dl_managed){tensor, self, release_plain};
    PyObject *capsule =
        PyCapsule_New(made, is_versioned ? DL_VERSIONED_CAPSULE : DL_CAPSULE, release_untaken);
    if (capsule)
        self->holders++;
    else
        free(made);
    return capsule;
}

PyMethodDef buffer_functions[] = {
    {"allocate", allocate, METH_VARARGS},
    {"copy", copy, METH_VARARGS},
    {"share", share, METH_VARARGS},
    {NULL},
};
