/* Moving the blocks in which host tasks stream. */
#include "engine/workflow/blocks.h"

#include <string.h>

mr_shape block_finest_grain(mr_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] = 1;
    return shape;
}

static void copy(const mr_array *whole, const int64_t *origin, const mr_array *block, bool writes)
{
    const mr_shape shape = block->shape;
    const int64_t count = mr_shape_count(shape);
    const size_t size = mr_type_size(block->type);
    /* A run of neighbours covers the last axis that is cut, and those after it. */
    int cut = shape.rank ? shape.rank - 1 : 0;
    while (cut > 0 && shape.extent[cut] == whole->shape.extent[cut])
        cut--;
    const int64_t run = mr_shape_span(shape, cut, shape.rank);
    for (int64_t first = 0; first < count; first += run) {
        int64_t offset = 0, stride = 1, rest = first;
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            offset += (origin[axis] + rest % shape.extent[axis]) * stride;
            stride *= whole->shape.extent[axis];
            rest /= shape.extent[axis];
        }
        char *in_whole = (char *)whole->data + offset * size;
        char *in_block = (char *)block->data + first * size;
        memcpy(writes ? in_whole : in_block, writes ? in_block : in_whole, run * size);
    }
}

void block_read(const mr_array *whole, const int64_t *origin, const mr_array *block)
{
    copy(whole, origin, block, false);
}

void block_begin_gathering(mr_unit *unit, mr_array *whole, const node *value, bool keeps_data)
{
    whole->shape = value->shape;
    if (keeps_data && !whole->data)
        whole->data = g_try_malloc0(mr_array_bytes(whole) + 1);
    if (keeps_data && !whole->data)
        mr_fail(unit, "the host has no memory to keep %zu bytes", mr_array_bytes(whole));
    if (value->length)
        whole->shape.extent[0] = 0;
}

void block_gather(mr_array *whole, const node *value, const mr_call *call)
{
    const mr_array *block = &call->inputs[0];
    if (value->length && (block->shape.extent[0] || !call->origin[0]))
        whole->shape.extent[0] = call->origin[0] + block->shape.extent[0];
    if (whole->data)
        copy(whole, call->origin, block, true);
}
