/* Row-wise groups: several folds along the same rows, and the maps that use them, in one kernel.
 * That is legal when each row needs the folds of no other row. */
#include "engine/plan/code/emit.h"

/* Each fold may take 6 KiB of shared memory. */
enum { MAX_FOLDS = 5 };

static int count_folds(const group *host)
{
    int count = 0;
    for (guint place = 0; place < host->members->len; place++)
        count += g_array_index(host->members, fused_member, place).value->kind == NODE_FOLD;
    return count;
}

static bool is_split(const node *fold)
{
    return fold->results[0]->shape.extent[1] > 1;
}

bool rows_fit(const fusion *self, const group *host, node *value)
{
    const mr_shape table = host->root->operands[0]->shape;
    const bool is_fold = value->kind == NODE_FOLD;
    const bool per_row = !is_fold && node_count(value) == table.extent[0];
    if (is_split(host->root))
        return false;
    if (is_fold ? is_split(value) || count_folds(host) == MAX_FOLDS ||
                      !mr_shape_equal(value->operands[0]->shape, table)
                : !per_row && node_count(value) != mr_shape_count(table))
        return false;

    g_autoptr(emitter) probe = emitter_new(self, host);
    emitter_begin(probe, 1, 1);
    const coordinates cell = index_axes(probe->indices, table, EMIT_AXIS);
    for (int place = 0; is_fold && place < value->operand_count; place++)
        emit_element(probe, value->operands[place], &cell);
    if (!is_fold) {
        const index_sum *flat = per_row ? cell.at[0] : index_flatten(probe->indices, table, &cell);
        const coordinates at = index_unflatten(probe->indices, value->shape, flat);
        emit_computed(probe, value, &at);
    }
    bool depends = false;
    for (guint place = 0; place < probe->accesses->len; place++) {
        const emit_access *access = &g_array_index(probe->accesses, emit_access, place);
        if (self->homes[access->value->id] != host)
            continue;
        if (access->flat != cell.at[0])
            return false;
        depends = true;
    }
    return depends || is_fold;
}
