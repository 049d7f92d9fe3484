/* What the write unit says about an array: its attributes, what its axes mean, and its origin. */
#pragma once

#include "units/io/format.h"

typedef struct {
    JsonObject *known; /* the attributes that are known when the workflow loads */
    int count;         /* of the others, which are the last inputs of the task */
    const char **names;
    mr_value **values;
    int rank; /* of the whole array, where the writer's may be a frame */
    mr_axis axes[MR_MAX_RANK];
} annotation;

/* Both give the writer its attributes and axes, as far as they are known by then. */
void annotation_define(mr_unit *unit, annotation *self, mr_value *in, file_writer *writer);
void annotation_complete(mr_unit *unit, const annotation *self, const mr_array *computed,
                         file_writer *writer);
void annotation_clear(annotation *self, file_writer *writer);
