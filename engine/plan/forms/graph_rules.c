/* The rules of a graph. */
#include "engine/plan/forms/forms.h"
#include "engine/plan/tile/tiling.h"

#include "base/error.h"

static bool broadcasts(mr_shape from, mr_shape to)
{
    for (int back = 1; back <= from.rank; back++) {
        const int64_t extent = from.extent[from.rank - back];
        if (back > to.rank || (extent != 1 && extent != to.extent[to.rank - back]))
            return false;
    }
    return true;
}

static bool lies_within(const loop_frame *inner, const loop_frame *outer)
{
    while (inner && inner != outer)
        inner = inner->outer;
    return inner == outer;
}

static const char *verify_map(const node *value)
{
    const bool is_operation = value->kind == NODE_OPERATION;
    const int first = is_operation && value->operation == OP_WHERE;
    for (int place = 0; place < value->operand_count; place++) {
        const node *operand = value->operands[place];
        REQUIRE(broadcasts(operand->shape, value->shape), "operands broadcast to a map's shape");
        REQUIRE(!is_operation || place <= first || operand->type == value->operands[first]->type,
                "an operation's operands share one type");
    }
    return NULL;
}

static const char *verify_view(const node *view)
{
    const mr_shape source = view->operands[0]->shape;
    for (int axis = 0; axis < source.rank && node_count(view) > 0; axis++) {
        const view_place *place = &view->places[axis];
        if (place->operand) {
            REQUIRE(place->operand < view->operand_count, "a view's index is an operand");
            const node *index = view->operands[place->operand];
            REQUIRE(mr_type_is_integer(index->type) && broadcasts(index->shape, view->shape),
                    "a view's indices are integers that broadcast to its shape");
            continue;
        }
        REQUIRE(!place->step || (place->axis >= 0 && place->axis < view->shape.rank),
                "a view steps along an axis that it has");
        const int64_t last =
            place->start + (place->step ? place->step * (view->shape.extent[place->axis] - 1) : 0);
        REQUIRE(MIN(place->start, last) >= 0 && MAX(place->start, last) < source.extent[axis],
                "a view stays within its operand");
    }
    return NULL;
}

/* Views, reshapes, paddings and copies. */
static const char *verify_move(const node *value)
{
    REQUIRE(value->operand_count > 0 && value->type == value->operands[0]->type,
            "elements that only move keep their type");
    const node *source = value->operands[0];
    if (value->kind == NODE_VIEW)
        return verify_view(value);
    if (value->kind != NODE_PAD) {
        REQUIRE(node_count(value) == node_count(source), "a reshape or a copy keeps every element");
        return NULL;
    }
    const int axis = value->pad.axis;
    mr_shape padded = source->shape;
    REQUIRE(axis >= 0 && axis < padded.rank, "a padding has its axis");
    padded.extent[axis] = value->shape.extent[axis];
    REQUIRE(mr_shape_equal(padded, value->shape), "a padding changes one axis");
    return NULL;
}

static const char *verify_fold(const node *fold)
{
    const fold_info *info = &fold->task->fold;
    REQUIRE(fold->operand_count > 0 && fold->operand_count == fold->result_count,
            "a fold has a result for each operand");
    const mr_shape table = fold->operands[0]->shape;
    mr_shape kept = table;
    for (int axis = 0; axis < table.rank; axis++) {
        if (info->axes >> axis & 1)
            kept.extent[axis] =
                info->layout.span ? (table.extent[axis] - 1) / info->layout.span + 1 : 1;
    }
    for (int place = 0; place < fold->operand_count; place++) {
        const node *operand = fold->operands[place], *result = fold->results[place];
        REQUIRE(mr_shape_equal(operand->shape, table), "a fold's operands share one shape");
        REQUIRE(operand->type == result->type && mr_shape_equal(result->shape, kept),
                "a fold keeps its type, and one element for each part");
    }
    return NULL;
}

static const char *verify_loop(const node *loop)
{
    const loop_info *info = &loop->task->loop;
    REQUIRE(loop_first_sink(loop) <= loop->operand_count, "a loop has its starts and nexts");
    for (int place = 0; place < info->carried_count; place++) {
        const node *start = loop_start(loop, place);
        for (int strides = 0; strides <= (info->stride.frame != NULL); strides++) {
            const node *next = (strides ? loop_stride_next : loop_next)(loop, place);
            REQUIRE(next->type == start->type && node_count(next) == node_count(start),
                    "a carried value keeps its type and its size");
        }
    }
    const node *until = loop_until(loop);
    REQUIRE(!until || (until->type == MR_BOOL && node_count(until) == 1), "`until` is one bool");
    return NULL;
}

static const char *verify_kernel(const node *kernel)
{
    const kernel_info *info = &kernel->task->kernel;
    for (int place = 0; place < info->binding_count; place++)
        REQUIRE(info->bindings[place].operand < kernel->operand_count &&
                    info->bindings[place].port < kernel->result_count,
                "a kernel's arrays are its operands and results");
    return NULL;
}

static const char *verify_kind(const node *value)
{
    switch (value->kind) {
    case NODE_CONSTANT:
        REQUIRE(value->constant->array.type == value->type &&
                    mr_shape_count(value->constant->array.shape) == node_count(value),
                "a constant has its elements");
        return NULL;
    case NODE_COORDINATE:
        REQUIRE(value->axis >= 0 && value->axis < value->shape.rank, "a coordinate has its axis");
        return NULL;
    case NODE_OPERATION:
    case NODE_FORMULA:
    case NODE_CHECK: return verify_map(value);
    case NODE_VIEW:
    case NODE_RESHAPE:
    case NODE_PAD:
    case NODE_COPY: return verify_move(value);
    case NODE_RESULT:
        REQUIRE(value->operands[0] && value->port < value->operands[0]->result_count &&
                    value->operands[0]->results[value->port] == value,
                "a result is the one that its task lists");
        return NULL;
    case NODE_CARRIED:
        REQUIRE(value->loop == value->carried.loop, "a carried value changes with its loop");
        return NULL;
    case NODE_FOLD: return verify_fold(value);
    case NODE_LOOP: return verify_loop(value);
    case NODE_KERNEL: return verify_kernel(value);
    default: return NULL; /* Other tasks say for themselves what they take. */
    }
}

static const char *verify_node(const node *value, const bool *is_earlier)
{
    for (int place = -1; place < value->operand_count; place++) {
        const node *used = place < 0 ? value->gate : value->operands[place];
        if (!used)
            continue;
        REQUIRE(is_earlier[used->id], "no node depends on itself");
        REQUIRE(place >= 0 || (used->type == MR_BOOL && node_count(used) == 1),
                "a gate is one bool");
        if (value->kind == NODE_LOOP && place >= value->task->loop.carried_count)
            continue;
        REQUIRE(node_is_task(used) == (value->kind == NODE_RESULT && place == 0),
                "a task is used through its results");
        REQUIRE(lies_within(value->loop, used->loop), "a node changes whenever its operands do");
    }
    return verify_kind(value);
}

char *node_fault(const node *value, const char *rule)
{
    GString *text = g_string_new(rule);
    g_string_append(text, ", at ");
    node_print(text, value);
    return g_string_free(text, FALSE);
}

bool forms_hold(const char *after, char *fault, mr_error **error)
{
    g_autofree char *text = fault;
    return !text || error_set(error, MR_FAILED, "after %s, the planner breaks its rule that %s",
                              after, text);
}

static char *verify_tiles(const node *value, const mr_target *target)
{
    const tile_kernel *tiles = value->kind == NODE_KERNEL ? value->task->kernel.tiles : NULL;
    g_autofree char *rule = tiles ? cells_verify(tiles->program) : NULL;
    if (tiles && !rule)
        rule = tiling_verify(tiles, target);
    return rule ? node_fault(value, rule) : NULL;
}

char *graph_verify(const graph *owner, const GPtrArray *roots, const mr_target *target)
{
    g_autoptr(GPtrArray) order = graph_order(owner, roots);
    g_autofree bool *is_earlier = NODE_TABLE(bool, owner);
    char *fault = NULL;
    for (guint place = 0; place < order->len && !fault; place++) {
        const node *value = order->pdata[place];
        const char *rule = owner->nodes->pdata[value->id] == value ? verify_node(value, is_earlier)
                                                                   : "a node belongs to its graph";
        fault = rule ? node_fault(value, rule) : verify_tiles(value, target);
        is_earlier[value->id] = true;
    }
    return fault;
}
