/* How a scan is spread over a device's threads. */
#include "base/hardware.h"
#include "engine/graph/filter.h"
#include "engine/plan/common/operations.h"
#include "engine/plan/scan/scan.h"

enum {
    CPU_LINES = 256,
    CPU_FILTER_LINES = 16,
    CPU_PART = 8192,
    GPU_COLUMNS = 16,      /* from this many lines side by side, each gets a thread */
    GPU_LINES = 1 << 15,   /* so many threads, each with a block in flight, keep memory busy */
    GPU_THREADS = 1 << 18, /* to aim for, where lines are cut anyway */
    LEAST_PART = 64,
    SHARED_BYTES = 47 << 10,
};

static int level_of(int64_t count)
{
    return count > 1 ? (int)g_bit_storage(count - 1) : 0;
}

static int item_bytes(const node *scan)
{
    return scan_value_count(&scan->task->scan) > 1
               ? state_members(2, scan->operands, NULL, NULL).bytes
               : (int)mr_type_size(register_type(scan->operands[0]->type));
}

int scan_state_bytes(const node *scan)
{
    return item_bytes(scan) * scan_order(&scan->task->scan);
}

static void lay_out_serial(scan_layout *self, const mr_target *target, const node *scan)
{
    const scan_info *info = &scan->task->scan;
    const bool is_deep =
        self->level == 0 && (scan_is_filter(info) || !hardware_of(target)->is_serial);
    self->team_level = -1;
    self->block_level = self->level && scan_is_filter(info) ? 0 : is_deep ? 4 : 3;
    self->threads = hardware_of(target)->is_serial ? 1 : MIN(128, target->max_threads);
    const int bundle = scan_is_filter(info) ? CPU_FILTER_LINES : CPU_LINES;
    self->lines = hardware_of(target)->is_serial ? (int)MIN(self->inner, bundle) : 1;
    self->width = self->inner == 1 && self->level == 0 ? 8 : 1;
    self->part = self->length;
    const int64_t lines = info->outer * info->inner;
    if (self->level)
        self->part =
            hardware_of(target)->is_serial && !scan_is_filter(info) ? CPU_PART : LEAST_PART;
    else if (hardware_of(target)->is_serial &&
             info->outer * divide_up(info->inner, bundle) < target->compute_units)
        self->part = CPU_PART;
    else if (hardware_of(target)->needs_many_threads && lines < GPU_LINES)
        self->part = MAX(INT64_C(1) << level_of(self->length / (GPU_THREADS / lines)), LEAST_PART);
}

static void lay_out_tiles(scan_layout *self, const mr_target *target, const node *scan)
{
    const int bytes = MAX(item_bytes(scan), 4);
    /* A filter's joins cost much, so its blocks are long. */
    self->block_level = CLAMP(level_of(self->length), 2, FILTER_BLOCK_LEVEL);
    while (bytes << self->block_level > 128)
        self->block_level--;
    self->threads = power_of_two(256, target->max_threads);
    const int each =
        bytes * ((1 << self->block_level) + 1) + scan_state_bytes(scan) / MAX(target->warp, 1);
    while (self->threads > 1 && self->threads * each > MIN(target->local_bytes - 64, SHARED_BYTES))
        self->threads /= 2;
    self->team_level =
        CLAMP(level_of(self->length) - self->block_level, 0, level_of(self->threads));
    self->part = 1 << (self->block_level + self->team_level);
    self->lines = self->threads >> self->team_level;
    const bool is_aligned = self->length % 4 == 0 || self->outer == 1;
    self->width = self->inner == 1 && is_aligned ? MAX(16 / bytes, 1) : 1;
    /* It takes groups that run side by side, which OpenCL does not promise. */
    self->looks_back = target->warp && self->threads > target->warp && self->length > self->part;
}

scan_layout scan_lay_out(const mr_target *target, const node *scan, int64_t length, int level)
{
    const scan_info *info = &scan->task->scan;
    const mr_shape shape = scan->operands[0]->shape;
    scan_layout self = {mr_shape_span(shape, 0, info->axis), length,
                        mr_shape_span(shape, info->axis + 1, shape.rank), level};
    if (hardware_of(target)->is_serial || level || info->inner >= GPU_COLUMNS || length <= 4)
        lay_out_serial(&self, target, scan);
    else
        lay_out_tiles(&self, target, scan);
    return self;
}
