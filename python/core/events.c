/* What comes in while the library is at work: its events, and the user's Ctrl-C. */
#include "core.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* Taking the GIL more often would slow a loop down. Shorter work tells of no progress. */
#define PROGRESS_SECONDS 0.1

static bool progress_is_due(hearer *self)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    const bool is_due = self->progress_due > 0 && now >= self->progress_due;
    if (is_due || self->progress_due == 0)
        self->progress_due = now + PROGRESS_SECONDS;
    return is_due;
}

static void pass_on(hearer *self, const mr_event *event)
{
    PyObject *detail = event->kind == MR_EVENT_RESULT
                           ? copy_of_array(event->array)
                           : Py_BuildValue("LL", (long long)event->done, (long long)event->total);
    PyObject *result = PyObject_CallFunction(self->function, "iyN", event->kind,
                                             event->text ? event->text : "", detail);
    Py_XDECREF(result);
    if (result)
        return;
    PyErr_Fetch(&self->type, &self->value, &self->traceback);
    if (self->run)
        mr_run_cancel(self->run);
}

void hear(const mr_event *event, void *user)
{
    hearer *self = user;
    if (event->kind == MR_EVENT_PROGRESS && !progress_is_due(self))
        return;
    const PyGILState_STATE state = PyGILState_Ensure();
    if (!self->type)
        pass_on(self, event);
    PyGILState_Release(state);
}

bool hearer_raises(hearer *self)
{
    if (!self->type)
        return false;
    PyErr_Restore(self->type, self->value, self->traceback);
    self->type = self->value = self->traceback = NULL;
    return true;
}

/* Python's own handler only notes a signal, for when its main thread runs again. */
static struct {
    unsigned long main_thread;
    struct sigaction previous;
    _Atomic(mr_run *) run;
    atomic_bool has_come;
} interrupts;

static bool is_function(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void interrupt(int number, siginfo_t *details, void *context)
{
    mr_run *run = interrupts.run;
    interrupts.has_come = true;
    if (run)
        mr_run_cancel(run);
    if (!is_function(&interrupts.previous))
        return;
    if (interrupts.previous.sa_flags & SA_SIGINFO)
        interrupts.previous.sa_sigaction(number, details, context);
    else
        interrupts.previous.sa_handler(number);
}

void interrupts_set_up(unsigned long main_thread)
{
    interrupts.main_thread = main_thread;
}

bool interrupts_begin(mr_run *run)
{
    static const struct sigaction own = {.sa_sigaction = interrupt,
                                         .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (PyThread_get_thread_ident() != interrupts.main_thread || interrupts.run)
        return false;
    struct sigaction before;
    interrupts.has_come = false;
    interrupts.run = run;
    sigaction(SIGINT, &own, &before);
    /* PoCL's compiler has handlers too, and may put back the one that it found at any time. */
    if (before.sa_sigaction != interrupt)
        interrupts.previous = before;
    if (is_function(&before))
        return true;
    interrupts_end();
    return false;
}

bool interrupts_have_come(void)
{
    return interrupts.has_come;
}

void interrupts_end(void)
{
    /* The previous handler may have been that compiler's, which serves once and then withdraws. */
    struct sigaction now;
    if (!interrupts.has_come ||
        (sigaction(SIGINT, NULL, &now) == 0 && now.sa_sigaction == interrupt))
        sigaction(SIGINT, &interrupts.previous, NULL);
    interrupts.run = NULL;
}
