/* Divides a workflow into stages. */
#include "engine/stream/staging.h"

static void stage_free(void *memory)
{
    stage *self = memory;
    g_array_unref(self->chunks);
    g_ptr_array_unref(self->plans);
    g_free(self);
}

staging *staging_new(const graph *source, const GPtrArray *sinks, const staging_options *options,
                     mr_error **error)
{
    g_autoptr(staging) self = g_new0(staging, 1);
    self->stages = g_ptr_array_new_with_free_func(stage_free);
    self->device_count = 1;
    plan *whole = plan_new(source, sinks, options->devices[0], &options->plan, error);
    if (!whole)
        return NULL;
    stage *only = g_new(stage, 1);
    *only = (stage){g_array_new(FALSE, TRUE, sizeof(chunk)),
                    g_ptr_array_new_with_free_func((GDestroyNotify)plan_free),
                    NULL,
                    1,
                    whole->device_bytes,
                    whole->host_bytes};
    g_array_set_size(only->chunks, 1);
    g_ptr_array_add(only->plans, whole);
    g_ptr_array_add(self->stages, only);
    return g_steal_pointer(&self);
}

void staging_free(staging *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->stages);
    g_free(self);
}
