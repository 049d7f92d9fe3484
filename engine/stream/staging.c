/* Runs a workflow whole where that is best, and otherwise has it divided. */
#include "engine/stream/divider.h"

#include "engine/graph/rewrite.h"

/* From this much input and output on, overlapping it with the kernels repays the extra planning:
 * always; if it runs once, and crosses a bus or has no kernels; and if several devices share it. */
enum { OVERLAP_BYTES = 1 << 30, SOON_OVERLAP_BYTES = 64 << 20, SHARE_BYTES = 1 << 20 };

static void agree_on_limits(divider *self)
{
    uint64_t inverted[] = {~self->device_bytes, ~self->host_bytes, ~self->buffer_bytes};
    self->options->take_largest(self->options->others, true, inverted, &self->unit.error);
    self->device_bytes = ~inverted[0];
    self->host_bytes = ~inverted[1];
    self->buffer_bytes = ~inverted[2];
}

uint64_t staging_usable_bytes(const device_traits *traits)
{
    return traits->memory_bytes / 10 * (traits->shares_host_memory ? 4 : 9);
}

bool staging_fits(const staging *self, const device_traits *traits)
{
    for (guint place = 0; place < self->stages->len; place++) {
        const stage *each = self->stages->pdata[place];
        if (each->device_bytes * each->workers > staging_usable_bytes(traits) ||
            each->buffer_bytes > traits->max_alloc_bytes)
            return false;
    }
    return true;
}

static divider divider_new(const graph *source, const GPtrArray *sinks,
                           const staging_options *options)
{
    staging *fresh = g_new(staging, 1);
    *fresh = (staging){g_ptr_array_new_with_free_func(stage_free), options->device_count,
                       graph_new(), g_ptr_array_new_with_free_func(store_free)};
    divider self = {
        .staging = fresh,
        .options = options,
        .unit = {.graph = fresh->graph, .failure = MR_INVALID},
        .device_bytes = options->memory ? options->memory : UINT64_MAX,
        .host_bytes = options->host_memory / 2,
        .buffer_bytes = UINT64_MAX,
        .needed = UINT64_MAX,
    };
    for (int place = 0; place < options->device_count; place++) {
        const device_traits *traits = options->devices[place];
        self.device_bytes =
            MIN(self.device_bytes, staging_usable_bytes(traits) / (1 + options->device_rivals));
        self.buffer_bytes = MIN(self.buffer_bytes, traits->max_alloc_bytes);
    }
    if (options->memory)
        self.host_bytes = MIN(self.host_bytes, 2 * self.device_bytes);
    if (options->take_largest)
        agree_on_limits(&self);
    self.buffer_bytes = MIN(self.buffer_bytes, self.device_bytes);
    self.small_bytes = MIN(self.buffer_bytes / 16, 1 << 26);

    g_autoptr(GPtrArray) order = graph_order(source, sinks);
    g_auto(rewrite) copying = rewrite_begin(source, fresh->graph);
    for (guint place = 0; place < order->len; place++)
        rewrite_copy(&copying, order->pdata[place]);
    self.roots = rewrite_roots(&copying, sinks);
    self.waiting = g_hash_table_new(NULL, NULL);
    narrow_slices(&self, self.roots, false);
    return self;
}

static void divider_clear(divider *self)
{
    staging_free(self->staging);
    g_clear_pointer(&self->roots, g_ptr_array_unref);
    g_clear_pointer(&self->waiting, g_hash_table_unref);
    mr_error_free(self->unit.error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(divider, divider_clear)

/* Ranks with different devices have different plans, and must still come to one figure. */
static double bytes_moved(divider *self)
{
    const staging *all = self->staging;
    double bytes = 0;
    for (guint place = 0; place < all->stages->len; place++) {
        const stage *each = all->stages->pdata[place];
        for (guint number = 0; number < each->chunks->len; number++) {
            const int variant = g_array_index(each->chunks, chunk, number).variant;
            bytes += (double)stage_plan(all, each, variant, 0)->host_bytes;
        }
    }
    uint64_t agreed[3] = {(uint64_t)MIN(bytes, 0x1p63)};
    if (self->options->take_largest)
        self->options->take_largest(self->options->others, false, agreed, &self->unit.error);
    return (double)agreed[0];
}

static bool has_loop(const stage *whole)
{
    const GPtrArray *steps = ((const plan *)whole->plans->pdata[0])->steps;
    for (guint place = 0; place < steps->len; place++) {
        const step *each = steps->pdata[place];
        if (each->kind == STEP_LOOP && !each->root->task->loop.frame->is_internal)
            return true;
    }
    return false;
}

/* The bytes that cutting could overlap or share out, or 0 if they are too few. */
static uint64_t bytes_worth_cutting(const staging_options *options, const stage *whole)
{
    const bool is_shared = staging_sharers(options) > 1;
    const uint64_t bytes =
        MAX(whole->host_bytes, is_shared && has_loop(whole) ? whole->buffer_bytes : 0);
    /* On one device loops stay whole, and they are slow to plan. */
    const bool pays_soon = !has_loop(whole) && !options->may_repeat &&
                           (!options->devices[0]->shares_host_memory || !whole->buffer_bytes);
    return bytes >= (is_shared   ? SHARE_BYTES
                     : pays_soon ? SOON_OVERLAP_BYTES
                                 : OVERLAP_BYTES)
               ? bytes
               : 0;
}

static bool divide_all(divider *self)
{
    narrow_slices(self, self->roots, true);
    divide(self);
    if (!mr_failed(&self->unit))
        dealing_settle(self);
    return !mr_failed(&self->unit);
}

/* Cutting what would fit is worth it unless it takes several passes over the data. */
static staging *try_eagerly(const graph *source, const GPtrArray *sinks,
                            const staging_options *options, const stage *whole)
{
    const uint64_t bytes = options->whole ? 0 : bytes_worth_cutting(options, whole);
    if (!bytes)
        return NULL;
    g_auto(divider) self = divider_new(source, sinks, options);
    self.is_eager = true;
    self.small_bytes = MIN(self.small_bytes, bytes / 32);
    if (!divide_all(&self) ||
        (!self.staging->resident_bytes &&
         bytes_moved(&self) > (0.25 + staging_sharers(options)) * (double)whole->host_bytes))
        return NULL;
    return g_steal_pointer(&self.staging);
}

staging *staging_new(const graph *source, const GPtrArray *sinks, const staging_options *options,
                     mr_error **error)
{
    g_auto(divider) self = divider_new(source, sinks, options);
    stage *whole = stage_whole(&self, self.roots, !options->whole);
    if (whole) {
        g_ptr_array_add(self.staging->stages, whole);
        staging *eager = try_eagerly(source, sinks, options, whole);
        return eager ? eager : g_steal_pointer(&self.staging);
    }
    if (options->whole) {
        g_autofree char *needed = g_format_size_full(self.needed, G_FORMAT_SIZE_IEC_UNITS);
        mr_fail(&self.unit, "a benchmark keeps all its data on the device, where its %s do not fit",
                needed);
    }
    if (!mr_failed(&self.unit) && divide_all(&self))
        return g_steal_pointer(&self.staging);
    if (self.reserved_bytes) {
        staging_options frugal = *options;
        frugal.spares_devices = true;
        return staging_new(source, sinks, &frugal, error);
    }
    error_move(error, g_steal_pointer(&self.unit.error));
    return NULL;
}

void staging_free(staging *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->stages);
    g_ptr_array_unref(self->stores);
    graph_free(self->graph);
    g_free(self);
}

bool staging_open_stores(staging *self, mr_error **error)
{
    for (guint place = 0; place < self->stores->len; place++) {
        if (!store_open(self->stores->pdata[place], error))
            return false;
    }
    return true;
}

void staging_close_stores(staging *self)
{
    for (guint place = 0; place < self->stores->len; place++)
        store_close(self->stores->pdata[place]);
}

int staging_store_place(const staging *self, const node *task)
{
    guint place = 0;
    return g_ptr_array_find(self->stores, store_of(task), &place) ? (int)place : -1;
}
