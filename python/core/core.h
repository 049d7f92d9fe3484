/* What the files of the extension share. It wraps the public API as it is, and takes addresses on
 * trust: the package's Python files are its only callers. _core.pyi describes its functions. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <millrace/millrace.h>

/* Any call of the library may wait for a listener that another thread is in, and so for the GIL. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        mr_thread_leave();                                                                         \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)

/* Those of the process. They are never freed, since arrays may outlive the interpreter. */
mr_devices *all_devices(void);

/* Raises the error, frees it, and gives NULL. */
PyObject *raise_error(mr_error *error);
/* Frees the text. If it is NULL, raises the error if there is one, and else gives None. */
PyObject *take_text(char *text, mr_error *error);

PyObject *tuple_of_integers(const int64_t *items, int count);
/* Gives how many there are, or -1 with an exception. */
int integers_of_tuple(PyObject *tuple, int64_t items[MR_MAX_RANK]);
/* (type, shape, bytearray) */
PyObject *copy_of_array(const mr_array *array);
/* Of a list of bytes, which must outlive it. It ends with NULL, and is freed with PyMem_Free(). */
const char **texts_of_list(PyObject *list);

/* Passes events on to a Python function. */
typedef struct {
    PyObject *function;
    mr_run *run;                        /* that an exception in the function cancels. Or NULL */
    PyObject *type, *value, *traceback; /* of that exception */
    double progress_due;                /* 0 until the first progress of an execution */
} hearer;

void hear(const mr_event *event, void *user);
/* If the function has raised an exception, raises it here and gives true. */
bool hearer_raises(hearer *self);

/* Between these, SIGINT also cancels the run, if this is Python's main thread. */
void interrupts_set_up(unsigned long main_thread);
bool interrupts_begin(mr_run *run);
void interrupts_end(void);
bool interrupts_have_come(void);

extern PyMethodDef plan_functions[], dlpack_functions[], buffer_functions[];
