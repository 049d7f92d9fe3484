/* Windows that slide over an array: their settings, their tasks and their launches. */
#pragma once

#include "units/imaging/keys.h"

enum { WINDOW_MAX_ELEMENTS = 1 << 24 };

#define WINDOW_MODE_ATTRIBUTE                                                                      \
    {                                                                                              \
        "mode", MR_CHOICE, "What lies beyond the edges, as in scipy.ndimage. The constant is 0.",  \
            .fallback = "reflect", .choices = MR_EDGE_CHOICES                                      \
    }
#define WINDOW_SIZE_HELP                                                                           \
    "The window's extent along each trailing axis, or one number for every axis. It may hold up "  \
    "to 16,777,216 elements."

typedef struct {
    mr_shape size; /* of the input's rank. The centre is at extent / 2 */
    mr_edge edge;
} window;

/* The window that the attributes `size` and `mode` describe. False if the unit has failed. */
bool window_read(mr_unit *unit, const mr_value *in, window *self);
/* Fails at `attribute` if a window of `count` elements is past the limit. */
bool window_allowed(mr_unit *unit, const char *attribute, double count);
/* Declares that the output follows the task's first input, within the window's reach. */
void window_follow(mr_task *task, const window *self);
/* A task that picks one element of each window. `lower` gets the window as its data. `folding` is
 * what it does with each window, or NULL if that is no fold. */
mr_value *window_filter(mr_unit *unit, mr_value *in, const window *self, const mr_folding *folding,
                        void (*lower)(mr_unit *unit, const mr_lowering *job));

/* `in` with all that its windows reach beyond its ends. */
mr_value *window_pad(mr_unit *unit, mr_value *in, const window *self);
/* A view with a new first axis, along which each element's window lies in C order. */
mr_value *window_taps(mr_unit *unit, mr_value *in, const window *self);

/* How window.cl sees the work. A caller may change the last five before the launch. */
typedef struct {
    window window;
    mr_shape shape; /* planes, rows, columns */
    int leading_axes;
    int depth, height, width;
    bool
        is_in_registers; /* a tile, as on a GPU. Else it is long runs, whose loops become vectors */
    int rows, columns;   /* of a thread's tile */
    int span;            /* how many taps one line serves */
    int band;            /* how many rows of taps are unrolled together */
    bool unrolled;
} window_tiling;

window_tiling window_tile(const window *self, const mr_lowering *job);

/* Starts a kernel whose `source` follows window.cl, and loads the first input. The caller defines
 * element_type, TO_ELEMENT, FROM_ELEMENT and what sweep() needs, and then calls window_finish(). */
mr_kernel *window_kernel(mr_unit *unit, const mr_lowering *job, const window_tiling *tiling,
                         const char *name, const char *source);
void window_finish(mr_kernel *kernel, const mr_lowering *job, const window_tiling *tiling);

/* Starts a kernel that folds each window as total = `take`, an expression of total, x and with. */
mr_kernel *window_fold(mr_unit *unit, const mr_lowering *job, const window_tiling *tiling,
                       const char *name, const char *start, const char *take);

/* `in` correlated with as many known weights as the window has elements. */
mr_value *correlate_known(mr_unit *unit, mr_value *in, const window *self, const double *weights);
/* The same with weights that may be known only while running. */
mr_value *correlate_with(mr_unit *unit, mr_value *in, const window *self, mr_value *weights);
/* The median of each window. */
mr_value *median_of(mr_unit *unit, mr_value *in, const window *self);
