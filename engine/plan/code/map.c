/* The kernel of a group of maps: chooses each thread's block from how the arrays are laid out. */
#include "engine/plan/code/code.h"

#include "kernels/map.h"
#include "kernels/turn.h"

/* The map's elements as [outer, rows, middle, lanes]. A block spans the second and the fourth. */
typedef struct {
    int row_axis;  /* or -1 */
    int lane_axis; /* the first of the axes that lanes run along */
    int rows, lanes;
    bool transposes;
    bool stages; /* transposes through shared memory, since it cannot use vectors */
} blocking;

static const emit_access *access_at(const emitter *probe, guint place)
{
    return &g_array_index(probe->accesses, emit_access, place);
}

/* Whether every access steps through `axis` as a continuation of `next`. */
static bool continues(const emitter *probe, mr_shape shape, int axis, int next)
{
    for (guint place = 0; place < probe->accesses->len; place++) {
        const index_sum *flat = access_at(probe, place)->flat;
        int64_t outer = 0;
        int64_t inner = 0;
        if (!index_factor(flat, EMIT_AXIS << axis, &outer) ||
            !index_factor(flat, EMIT_AXIS << next, &inner) || outer != inner * shape.extent[next])
            return false;
    }
    return true;
}

static int first_lane_axis(const emitter *probe, mr_shape shape)
{
    int first = shape.rank;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (shape.extent[axis] == 1)
            continue;
        if (first < shape.rank && !continues(probe, shape, axis, first))
            break;
        first = axis;
    }
    return first;
}

/* An axis along which a large array is contiguous, though the lanes are not. */
static int transposed_axis(const emitter *probe, mr_shape shape, int lane_axis)
{
    for (guint place = 0; place < probe->accesses->len; place++) {
        const emit_access *access = access_at(probe, place);
        int64_t factor = 0;
        for (int axis = 0; axis < lane_axis; axis++) {
            if (index_factor(access->flat, EMIT_AXIS << axis, &factor) && factor == 1 &&
                index_uses(access->flat) >= (unsigned)EMIT_AXIS << lane_axis &&
                2 * node_count(access->value) >= mr_shape_count(shape))
                return axis;
        }
    }
    return -1;
}

/* The axis along which the most bytes that vary with the lanes are broadcast. */
static int broadcast_axis(const emitter *probe, mr_shape shape, int lane_axis, uint64_t *most)
{
    int best = -1;
    for (int axis = 0; axis < lane_axis; axis++) {
        uint64_t bytes = 0;
        for (guint place = 0; shape.extent[axis] > 1 && place < probe->accesses->len; place++) {
            const unsigned uses = index_uses(access_at(probe, place)->flat);
            if (!(uses & EMIT_AXIS << axis) && uses >= (unsigned)EMIT_AXIS << lane_axis)
                bytes += node_bytes(access_at(probe, place)->value);
        }
        if (bytes && bytes >= *most) {
            best = axis;
            *most = bytes;
        }
    }
    return best;
}

/* As many as fill a vector with the widest type that is moved in full. */
static int lanes_for_types(const emitter *probe, int64_t count)
{
    size_t widest = 1;
    for (guint place = 0; place < probe->accesses->len; place++) {
        const node *value = access_at(probe, place)->value;
        if (value->kind != NODE_COORDINATE && 2 * node_count(value) >= count)
            widest = MAX(widest, mr_type_size(value->type));
    }
    return probe->fusion->target->is_cpu ? 16 : (int)(16 / widest);
}

/* Whether the one result is the only large array that is contiguous along the lanes. */
static bool only_result_follows_lanes(const emitter *probe, int row_axis)
{
    int count = 0;
    for (guint place = 0; place < probe->accesses->len; place++) {
        const emit_access *access = access_at(probe, place);
        int64_t factor = 0;
        count += 2 * node_count(access->value) >= node_count(probe->group->root) &&
                 !(index_factor(access->flat, EMIT_AXIS << row_axis, &factor) && factor == 1);
    }
    return count == 1 && probe->group->members->len == 1;
}

static blocking choose_blocking(const emitter *out)
{
    const mr_target *target = out->fusion->target;
    const mr_shape shape = out->group->root->shape;
    const int64_t count = mr_shape_count(shape);
    blocking best = {.row_axis = -1, .rows = 1, .lanes = 1};
    /* Too little to fill the device, so threads are cheaper than blocks. */
    if (count < (target->is_cpu ? 16 : target->compute_units * 1024))
        return best;

    g_autoptr(emitter) probe = emitter_new(out->fusion, out->group);
    emitter_begin(probe, 1, 1);
    const coordinates at = index_axes(probe->indices, shape, EMIT_AXIS);
    emit_members(probe, out->group->root, index_flatten(probe->indices, shape, &at));
    best.lane_axis = first_lane_axis(probe, shape);
    best.lanes = lanes_for_types(probe, count);
    best.row_axis = transposed_axis(probe, shape, best.lane_axis);
    best.transposes = best.row_axis >= 0;
    uint64_t broadcast = 0;
    if (!best.transposes)
        best.row_axis = broadcast_axis(probe, shape, best.lane_axis, &broadcast);

    int64_t length = mr_shape_span(shape, best.lane_axis, shape.rank);
    const bool misaligned = !target->is_cpu && best.lane_axis > 0 && length % best.lanes;
    if (best.transposes && !target->is_cpu && target->max_threads >= 256) {
        const int64_t height = shape.extent[best.row_axis];
        best.stages = (length | height) % 4 && MIN(length, height) >= 32 &&
                      only_result_follows_lanes(probe, best.row_axis);
    }
    if (!best.transposes && broadcast <= 1 << 15 &&
        (misaligned || length < (target->is_cpu ? 16 : 128))) {
        /* One flat run keeps the large arrays aligned, and small ones stay in the cache. */
        best.lane_axis = 0;
        best.row_axis = -1;
        length = count;
    }
    while (best.lanes > length || (!target->is_cpu && length < count && length % best.lanes))
        best.lanes /= 2;
    if (best.row_axis >= 0)
        best.rows =
            !target->is_cpu && (best.lanes <= 2 || (best.transposes && best.lanes == 8)) ? 8 : 4;
    while (best.row_axis >= 0 && best.rows > shape.extent[best.row_axis])
        best.rows /= 2;
    return best;
}

static const char place_parameters[] =
    "MR_BUFFERS, mr_index outer, mr_index top, mr_index middle, mr_index left";

/* Starts a function of those parameters, and gives the flat index of its block. */
static const index_sum *begin_block(emitter *out, mr_shape space, int rows, int lanes)
{
    const bool is_cpu = out->fusion->target->is_cpu;
    emitter_begin(out, rows, lanes);
    const coordinates at = {{
        emitter_parameter(out, "outer", space.extent[0], 0, false),
        emitter_parameter(out, "top", space.extent[1], EMIT_ROW, space.extent[1] % rows == 0),
        emitter_parameter(out, "middle", space.extent[2], 0, false),
        emitter_parameter(out, "left", space.extent[3], EMIT_LANE,
                          !is_cpu || space.extent[3] % lanes == 0),
    }};
    return index_flatten(out->indices, space, &at);
}

static void write_block(emitter *out, const char *name, mr_shape space, int rows, int lanes)
{
    emit_members(out, out->group->root, begin_block(out, space, rows, lanes));
    emitter_end(out, emitter_text(out, "void %s(%s)", name, place_parameters));
}

static void code_staged(emitter *out, kernel_code *code, mr_shape space)
{
    node *root = out->group->root;
    const char *type = mr_type_name(register_type(root->type));
    const index_sum *flat = begin_block(out, space, 1, 1);
    const coordinates at = index_unflatten(out->indices, root->shape, flat);
    emit_statement(out, 0, emitter_text(out, "return %s;", emit_element(out, root, &at).text));
    emitter_end(out, emitter_text(out, "%s turn_load(%s)", type, place_parameters));
    emit_store(out, root, begin_block(out, space, 1, 1), (term){"element"});
    emitter_end(out, emitter_text(out, "void turn_store(%s, %s element)", place_parameters, type));

    const int side = mr_type_size(register_type(root->type)) > 4 ? 32 : 64;
    code->name = "turn";
    code->threads = 256;
    code->groups = space.extent[0] * divide_up(space.extent[1], side) * space.extent[2] *
                   divide_up(space.extent[3], side);
    code_define(code, "SIDE", side);
    g_string_append_printf(code->text, "typedef %s turn_type;\n%s", type, turn_source);
}

void code_map(emitter *out, kernel_code *code)
{
    const mr_target *target = out->fusion->target;
    const mr_shape shape = out->group->root->shape;
    const blocking block = choose_blocking(out);
    const int row_axis = MAX(block.row_axis, 0);
    const mr_shape space = MR_SHAPE(mr_shape_span(shape, 0, row_axis),
                                    mr_shape_span(shape, row_axis, block.row_axis + 1),
                                    mr_shape_span(shape, block.row_axis + 1, block.lane_axis),
                                    mr_shape_span(shape, block.lane_axis, shape.rank));
    const char *const extents[] = {"OUTER", "HEIGHT", "MIDDLE", "WIDTH"};
    for (int axis = 0; axis < space.rank; axis++)
        code_define(code, extents[axis], space.extent[axis]);
    if (block.stages) {
        code_staged(out, code, space);
        return;
    }
    const bool has_tail = !target->is_cpu && space.extent[3] % block.lanes;
    write_block(out, "map_block", space, block.rows, block.lanes);
    if (has_tail)
        write_block(out, "map_tail", space, block.rows, 1);

    const int64_t down = divide_up(space.extent[1], block.rows);
    const int64_t across =
        space.extent[0] * space.extent[2] * divide_up(space.extent[3], block.lanes);
    const int tile = target->is_cpu ? 256 : power_of_two(256, target->max_threads);
    /* A transposing tile is tall, so that it covers whole cache lines of both arrays. */
    const int tall = block.transposes ? power_of_two(down, 16) : 1;
    const int tile_across = power_of_two(across, MAX(tile / tall, 1));
    const int tile_down = power_of_two(down, tile / tile_across);
    code->name = "map";
    code->groups = divide_up(across, tile_across) * divide_up(down, tile_down);
    code->threads = target->is_cpu ? 1 : tile_across * tile_down;
    code_define(code, "ROWS", block.rows);
    code_define(code, "LANES", block.lanes);
    code_define(code, "HAS_TAIL", has_tail);
    code_define(code, "TILE_ACROSS", tile_across);
    code_define(code, "TILE_DOWN", tile_down);
    g_string_append(code->text, map_source);
}
