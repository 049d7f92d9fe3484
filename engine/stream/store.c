/* Arrays between stages, and the host tasks that move their blocks. */
#include "engine/stream/store.h"

#include "base/error.h"
#include "engine/graph/blocks.h"
#include "engine/stream/spread.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

typedef struct {
    store *store;
    mr_shape shape;
} store_view;

store *store_new(mr_type type, int64_t count, bool is_file)
{
    return g_memdup2(&(store){type, count, is_file, .file = -1}, sizeof(store));
}

void store_free(void *self)
{
    store_close(self);
    g_free(((store *)self)->spread);
    g_free(self);
}

bool store_open(store *self, mr_error **error)
{
    if (self->spread)
        return true;
    const size_t bytes = self->count * mr_type_size(self->type);
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    if (!self->is_file) {
        self->memory = g_try_malloc0(bytes + 1);
        return self->memory ||
               error_set(error, MR_FAILED, "the host has no %s of memory free", size);
    }
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "millrace-XXXXXX", NULL);
    self->file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    int failure = errno;
    if (self->file >= 0) {
        /* Without a name, it is gone however the process ends. */
        g_unlink(path);
        failure = posix_fallocate(self->file, 0, (off_t)bytes);
    }
    return !failure ||
           error_set(error, MR_FAILED,
                     "cannot make a scratch file of %s in %s: %s. Set TMPDIR to another folder",
                     size, g_get_tmp_dir(), g_strerror(failure));
}

void store_close(store *self)
{
    if (self->spread)
        spread_close(self->spread);
    g_clear_pointer(&self->memory, g_free);
    if (self->file >= 0)
        close(self->file);
    self->file = -1;
}

bool store_move(const store *self, void *data, size_t bytes, int64_t offset, bool writes,
                mr_error **error)
{
    if (!self->is_file) {
        char *own = (char *)self->memory + offset;
        memcpy(writes ? own : data, writes ? data : own, bytes);
        return true;
    }
    for (size_t done = 0; done < bytes;) {
        char *rest = (char *)data + done;
        const off_t place = offset + (off_t)done;
        errno = EIO;
        const ssize_t moved = writes ? pwrite(self->file, rest, bytes - done, place)
                                     : pread(self->file, rest, bytes - done, place);
        if (moved <= 0 && errno != EINTR)
            return error_set(error, MR_FAILED, "cannot %s a scratch file: %s",
                             writes ? "write" : "read", g_strerror(errno));
        done += MAX(moved, 0);
    }
    return true;
}

static bool move_block(const store *self, mr_shape whole, const int64_t *origin,
                       const mr_array *block, bool writes, mr_error **error)
{
    if (self->spread) {
        g_autoptr(GArray) parts = spread_parts(self->spread, whole, origin, block->shape, NULL);
        /* Its stage has been left out. */
        if (!self->spread->bounds)
            memset(block->data, 0, mr_array_bytes(block));
        return spread_move(self->spread, (share_part *)(void *)parts->data, parts->len, block->data,
                           writes, error);
    }
    const int64_t size = (int64_t)mr_type_size(block->type), count = mr_shape_count(block->shape);
    const int64_t run = block_run(whole, block->shape);
    for (int64_t first = 0; first < count; first += run) {
        const int64_t offset = block_offset(whole, origin, block->shape, first);
        if (!store_move(self, (char *)block->data + first * size, run * size, offset * size, writes,
                        error))
            return false;
    }
    return true;
}

/* By way of a plain store, since it may be larger than the host's memory. */
static GBytes *gather(const store *self, mr_error **error)
{
    enum { STEP = 1 << 20 };
    const int64_t size = (int64_t)mr_type_size(self->type);
    g_autofree void *data = g_malloc(STEP * size);
    store copy = {self->type, self->count, true, .file = -1};
    bool done = store_open(&copy, error);
    for (int64_t first = 0; done && first < self->count; first += STEP) {
        const mr_array block = {self->type, MR_SHAPE(MIN(STEP, self->count - first)), data};
        done = move_block(self, MR_SHAPE(self->count), &first, &block, false, error) &&
               store_move(&copy, data, mr_array_bytes(&block), first * size, true, error);
    }
    GBytes *contents = done ? store_contents(&copy, error) : NULL;
    store_close(&copy);
    return contents;
}

GBytes *store_contents(const store *self, mr_error **error)
{
    if (self->spread)
        return gather(self, error);
    if (!self->is_file)
        return g_bytes_new_static(self->memory, self->count * mr_type_size(self->type));
    GError *cause = NULL;
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(self->file, FALSE, &cause);
    if (!mapping)
        error_from_glib(error, MR_FAILED, cause);
    return mapping ? g_mapped_file_get_bytes(mapping) : NULL;
}

bool store_fill(store *self, const void *data, mr_error **error)
{
    const mr_array all = {self->type, MR_SHAPE(self->count), (void *)data};
    return (!self->spread ||
            spread_lay_out_whole(self->spread, self->spread->holders, self->count, error)) &&
           move_block(self, all.shape, &(int64_t){0}, &all, true, error);
}

void store_swap(store *self, store *other)
{
    const store own = *self;
    *self = *other;
    *other = own;
}

static void move_for(mr_unit *unit, const mr_call *call, const mr_array *block, bool writes)
{
    const store_view *view = call->data;
    mr_error *failure = NULL;
    if (move_block(view->store, view->shape, call->origin, block, writes, &failure))
        return;
    unit->failure = failure->status;
    mr_fail(unit, "%s", failure->cause);
    mr_error_free(failure);
}

static void read_block(mr_unit *unit, const mr_call *call)
{
    move_for(unit, call, &call->outputs[0], false);
}

static void write_block(mr_unit *unit, const mr_call *call)
{
    move_for(unit, call, &call->inputs[0], true);
}

static mr_task *store_task(mr_unit *unit, store *self, mr_shape shape,
                           void (*run)(mr_unit *, const mr_call *))
{
    store_view *view =
        graph_copy_bytes(unit->graph, &(store_view){self, shape}, sizeof(store_view));
    mr_task *task =
        mr_host_task(unit, &(mr_host_functions){sizeof(mr_host_functions), .run = run}, view);
    mr_task_grain(task, block_finest_grain(shape));
    if (task) {
        task->info->host.name = "store";
        task->info->host.is_concurrent = true;
    }
    return task;
}

node *store_source(mr_unit *unit, store *self, mr_shape shape)
{
    return mr_task_output(store_task(unit, self, shape, read_block), self->type, shape);
}

node *store_sink(mr_unit *unit, store *self, mr_shape whole, node *value, int slide, int axis)
{
    mr_task *task = store_task(unit, self, whole, write_block);
    mr_task_input(task, value);
    if (!task)
        return NULL;
    task->info->host.slide = slide;
    task->info->host.slide_axis = axis;
    return task->node;
}

store *store_of(const node *task)
{
    if (task->kind != NODE_HOST)
        return NULL;
    const host_info *info = &task->task->host;
    const bool is_store = info->functions.run == read_block || info->functions.run == write_block;
    return is_store ? ((const store_view *)info->data)->store : NULL;
}

spread *spread_of(const node *task)
{
    return store_of(task) ? store_of(task)->spread : NULL;
}

mr_shape store_shape(const node *task)
{
    return ((const store_view *)task->task->host.data)->shape;
}

void store_take_turns(node *task)
{
    if (task)
        ((task_info *)task->task)->host.turn = &store_of(task)->turn;
}

store *store_behind(const node *value)
{
    store *kept = value->kind == NODE_RESULT ? store_of(value->operands[0]) : NULL;
    const host_info *info = kept ? &value->operands[0]->task->host : NULL;
    return info && !info->picked_axis && !info->round_axis && node_count(value) == kept->count
               ? kept
               : NULL;
}
