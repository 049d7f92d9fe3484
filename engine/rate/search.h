/* The search for one unit type's fastest parameters, for one type on one device. */
#pragma once

#include "engine/rate/trial.h"

typedef struct {
    device *device;
    const mr_unit_type *unit;
    mr_type type;
    trial *trial;
    gint64 deadline;          /* in g_get_monotonic_time() */
    void (*tick)(void *user); /* after each candidate */
    void *user;
    const mr_listener *listener;
} search_request;

/* Gives the best parameters and their time, or NULL if no candidate gave a right result. */
JsonObject *search_parameters(const search_request *request, double *seconds, mr_error **error);

/* The value in force, and where it comes from. A stored value that is not declared is passed by. */
tuned_source tunable_value(device *self, const mr_unit_type *unit, mr_type type,
                           const mr_tunable *parameter, int64_t *value);
