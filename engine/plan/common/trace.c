/* Follows elements of fused nodes down to memory. */
#include "engine/plan/common/trace.h"

guint access_hash(const void *key)
{
    const traced_access *access = key;
    return (guint)access->value->id * 8191 + g_direct_hash(access->flat);
}

gboolean access_equal(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(traced_access)) == 0;
}

trace trace_begin(const fusion *fused, const group *reader)
{
    return (trace){fused, reader, .indices = index_table_new(),
                   .accesses = g_array_new(FALSE, FALSE, sizeof(traced_access)),
                   .seen = g_hash_table_new_full(access_hash, access_equal, g_free, NULL)};
}

void trace_end(trace *self)
{
    index_table_free(self->indices);
    g_array_unref(self->accesses);
    g_hash_table_unref(self->seen);
}

coordinates trace_axes(trace *self, mr_shape shape)
{
    return index_axes(self->indices, shape, TRACE_AXIS);
}

static unsigned note(trace *self, node *value, const index_sum *flat)
{
    const traced_access access = {value, flat};
    g_array_append_val(self->accesses, access);
    return index_uses(flat);
}

static unsigned trace_operand(trace *self, const node *user, int place, const coordinates *at)
{
    const coordinates inner = index_operand(self->indices, user, place, at);
    return trace_element(self, user->operands[place], &inner);
}

/* Where an index comes from data or from an edge mode, only its range is known. */
static unsigned trace_moved(trace *self, node *value, const coordinates *at)
{
    node *source = value->operands[0];
    coordinates inner = index_operand(self->indices, value, 0, at);
    unsigned tested = 0;
    self->lookups += value->kind == NODE_VIEW && value->operand_count > 1;
    for (int axis = 0; axis < source->shape.rank; axis++) {
        const int64_t extent = source->shape.extent[axis];
        const bool is_padded = value->kind == NODE_PAD && axis == value->pad.axis &&
                               !index_is_within(inner.at[axis], extent);
        if (inner.at[axis] && !is_padded)
            continue;
        const unsigned uses = is_padded
                                  ? index_uses(inner.at[axis])
                                  : trace_operand(self, value, value->places[axis].operand, at);
        tested = is_padded && value->pad.edge == MR_CONSTANT ? uses : 0;
        inner.at[axis] = index_variable(self->indices, NULL, extent, uses | TRACE_LOOKUP);
    }
    return tested | trace_element(self, source, &inner);
}

unsigned trace_computed(trace *self, node *value, const coordinates *at)
{
    if (value->kind == NODE_COORDINATE)
        return note(self, value, at->at[value->axis]);
    if (value->kind == NODE_VIEW || value->kind == NODE_RESHAPE || value->kind == NODE_PAD)
        return trace_moved(self, value, at);
    unsigned uses = 0;
    for (int place = 0; place < value->operand_count; place++) {
        const unsigned own = trace_operand(self, value, place, at);
        uses |= place && value->kind == NODE_CHECK ? 0 : own;
    }
    return uses;
}

unsigned trace_element(trace *self, node *value, const coordinates *at)
{
    if (node_count(value) == 0)
        return 0;
    const traced_access key = {value, index_flatten(self->indices, value->shape, at)};
    void *known = NULL;
    if (g_hash_table_lookup_extended(self->seen, &key, NULL, &known))
        return GPOINTER_TO_UINT(known);
    const unsigned uses = value == self->given || fusion_loads(self->fusion, self->reader, value)
                              ? note(self, value, key.flat)
                              : trace_computed(self, value, at);
    g_hash_table_insert(self->seen, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(uses));
    return uses;
}

static coordinates member_element(index_table *table, const fused_member *member,
                                  const index_sum *flat)
{
    const node *value = member->value;
    coordinates at = {{0}};
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const int64_t stride = MAX(member->strides[axis], 1);
        const int64_t extent = value->shape.extent[axis];
        at.at[axis] = index_divide(table, flat, stride);
        if (extent == 1 || stride * extent < node_count(value))
            at.at[axis] = index_remainder(table, at.at[axis], extent);
    }
    return at;
}

bool member_walk_next(member_walk *self)
{
    const GArray *members = self->host->members;
    while (self->place < members->len) {
        const fused_member *member = &g_array_index(members, fused_member, self->place++);
        if (member->site != self->site || !self->fusion->needed[member->value->id])
            continue;
        self->value = member->value;
        self->at = member_element(self->indices, member, self->flat);
        return true;
    }
    return false;
}

void trace_members(trace *self, const node *site, const index_sum *flat)
{
    for (member_walk each = {self->fusion, self->reader, self->indices, site, flat};
         member_walk_next(&each);) {
        trace_element(self, each.value, &each.at);
        note(self, each.value, index_flatten(self->indices, each.value->shape, &each.at));
    }
}
