/* Moving the blocks in which host tasks stream. */
#include "engine/graph/blocks.h"

#include <string.h>

mr_shape block_finest_grain(mr_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] = 1;
    return shape;
}

int64_t block_run(mr_shape whole, mr_shape block)
{
    /* A run covers the last axis that is cut, and those after it. */
    int cut = block.rank ? block.rank - 1 : 0;
    while (cut > 0 && block.extent[cut] == whole.extent[cut])
        cut--;
    return mr_shape_span(block, cut, block.rank);
}

int64_t block_offset(mr_shape whole, const int64_t *origin, mr_shape block, int64_t place)
{
    int64_t offset = 0, stride = 1;
    for (int axis = block.rank - 1; axis >= 0; axis--) {
        offset += (origin[axis] + place % block.extent[axis]) * stride;
        stride *= whole.extent[axis];
        place /= block.extent[axis];
    }
    return offset;
}

void block_copy(const mr_array *whole, const int64_t *origin, const mr_array *block, bool writes)
{
    const int64_t count = mr_shape_count(block->shape);
    const size_t size = mr_type_size(block->type);
    const int64_t run = block_run(whole->shape, block->shape);
    for (int64_t first = 0; first < count; first += run) {
        const int64_t offset = block_offset(whole->shape, origin, block->shape, first);
        char *in_whole = (char *)whole->data + offset * size;
        char *in_block = (char *)block->data + first * size;
        memcpy(writes ? in_whole : in_block, writes ? in_block : in_whole, run * size);
    }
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
        block_copy(whole, call->origin, block, true);
}
