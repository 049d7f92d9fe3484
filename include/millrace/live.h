/* Writing units for live data: a source of frames without an end, and sinks that take rows as they
 * come. This adds to unit.h.
 *
 * The frames are a value like any other, whose first extent is very large and means nothing. The
 * workflow is built again for other lengths, last for the one that the stream turned out to have.
 * So `define` may run several times. Only the tasks of the first time are started and run. */
#ifndef MILLRACE_LIVE_H
#define MILLRACE_LIVE_H

#include <millrace/unit.h>

enum { MR_LIVE_END = -1 };

/* Only `type`, `frame` and `receive` are required. The functions report failure with mr_fail(). */
typedef struct {
    size_t size; /* sizeof(mr_live_source) */
    mr_type type;
    mr_shape frame;
    void (*start)(mr_unit *unit, void *data); /* as a host task's */
    /* Puts the stream's next bytes in `room`, which ends where a frame does, and gives their number
     * or MR_LIVE_END. If none come within a tenth of a second or so, it gives 0. They start or
     * continue the frame `number`, counted from 0. After a failure here, the frames before it are
     * still worked on and kept. */
    int64_t (*receive)(mr_unit *unit, void *data, void *room, int64_t bytes, int64_t number);
    void (*stop)(mr_unit *unit, void *data);

    /* Zeros leave these to the engine, or set no limit. */
    int64_t count;  /* the stream ends after so many frames */
    double timeout; /* or once nothing has come for so many seconds */
    bool drops;     /* frames for which the buffer has no room, in place of waiting */
    int64_t batch;  /* the most frames to work on at once, if the workflow can do with so few */
    int64_t buffer; /* the most frames to hold, likewise */
} mr_live_source;

/* The frames, along a new first axis. A workflow has at most one such source. The table is copied,
 * and `data` must last as long as the values. */
MR_API mr_value *mr_live_frames(mr_unit *unit, const mr_live_source *source, void *data);

/* In `define`: the axis of a value that goes on with the stream, or -1. It fails if the value can
 * neither be computed as frames come, nor at their end. A unit must ask the same each time. */
MR_API int mr_live_axis(mr_unit *unit, const mr_value *value);

/* In `define`: a warning that depends on the stream's length. It is given at the stream's end, and
 * only if the build for the true length asks for it. */
MR_API void mr_live_warn(mr_unit *unit, const char *text);

/* Lets a sink take a first input whose axis 0 goes on with the stream. `run` gets any number of
 * rows at a time, in order, and makes them visible itself. It gets none only if the stream gave
 * none at all. `finish` and `commit` follow the last. */
MR_API void mr_task_live(mr_task *task);

/* Whether the run has been interrupted or has failed, for a task that waits for another program. */
MR_API bool mr_is_stopping(const mr_unit *unit);

#endif
