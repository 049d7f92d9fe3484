/* Several passes of a stencil loop in one kernel, so that memory is crossed once for all of them.
 *
 * The loop's next values must be element-wise in its carried values, in stencils of those over the
 * last two axes, and in values from outside. It becomes a loop of such kernels, followed by the
 * original loop for the passes that are left over. The bits are those of single passes. */
#include "engine/graph/structure.h"
#include "engine/plan/code/code.h"
#include "engine/plan/code/operations.h"
#include "engine/plan/lower.h"

#include "kernels/passes.h"

enum { MAX_FIELDS = 4, MAX_REACH = 2, MAX_BODY = 96, MAX_PASSES = 64 };

typedef struct {
    node *loop;
    int fields;
    mr_shape planes; /* batch, height, width */
    GPtrArray *body; /* the nodes that change between passes, operands first */
    int reach[2];
    int edge;    /* -1 before the first stencil */
    double work; /* instructions for one cell in one pass */
} stencil_loop;

static bool takes_stencil(stencil_loop *self, const node *task)
{
    const device_info *info = &task->task->device;
    if (task->kind != NODE_DEVICE || !info->window || !info->window->weights.data ||
        task->gate != self->loop->gate || task->operands[0]->kind != NODE_CARRIED ||
        (self->edge >= 0 && self->edge != (int)info->window->edge))
        return false;
    const mr_shape size = info->window->size;
    if (size.rank == 0 || mr_shape_span(size, 0, size.rank - 2) != 1)
        return false;
    self->edge = (int)info->window->edge;
    for (int axis = MAX(size.rank - 2, 0); axis < size.rank; axis++) {
        int *reach = &self->reach[axis - size.rank + 2];
        *reach = (int)MAX(*reach, MIN(size.extent[axis] / 2, MAX_REACH + 1));
    }
    self->work += (double)mr_shape_count(size) / 2;
    return true;
}

static bool take_node(stencil_loop *self, node *value, int depth)
{
    if (value->loop != self->loop->task->loop.frame || g_ptr_array_find(self->body, value, NULL))
        return true;
    if (depth + self->body->len > MAX_BODY ||
        !mr_shape_equal(value->shape, loop_start(self->loop, 0)->shape))
        return false;
    if (value->kind == NODE_RESULT) {
        if (!takes_stencil(self, value->operands[0]))
            return false;
    } else if (value->kind == NODE_CARRIED) {
        if (value->carried.place >= self->fields)
            return false;
    } else if (value->kind != NODE_OPERATION && value->kind != NODE_FORMULA) {
        return false;
    }
    for (int place = 0; node_is_pure(value) && place < value->operand_count; place++) {
        if (!take_node(self, value->operands[place], depth + 1))
            return false;
    }
    self->work += value->kind == NODE_OPERATION ? operation_cost(value) : 0;
    g_ptr_array_add(self->body, value);
    return true;
}

static bool matches(stencil_loop *self)
{
    const node *loop = self->loop;
    const node *first = loop_start(loop, 0);
    const int rank = first->shape.rank;
    if (loop->task->loop.has_until || loop_first_sink(loop) < loop->operand_count ||
        self->fields < 1 || self->fields > MAX_FIELDS || rank == 0 || node_count(first) == 0 ||
        (first->type != MR_F32 && first->type != MR_F64))
        return false;
    for (int field = 0; field < self->fields; field++) {
        const node *start = loop_start(loop, field);
        if (start->type != first->type || !mr_shape_equal(start->shape, first->shape) ||
            !take_node(self, loop_next(loop, field), 0))
            return false;
    }
    self->planes =
        MR_SHAPE(mr_shape_span(first->shape, 0, rank - 2),
                 rank > 1 ? first->shape.extent[rank - 2] : 1, first->shape.extent[rank - 1]);
    return self->edge >= 0 && MAX(self->reach[0], self->reach[1]) <= MAX_REACH &&
           self->planes.extent[1] > self->reach[0] && self->planes.extent[2] > self->reach[1];
}

typedef struct {
    int across, down, rows; /* threads, and a thread's rows */
    int passes;
    int margin[2], pitch;
    int64_t tiles;
    double clocks; /* for the whole loop */
} tiling;

/* A model of a large GPU, which has only to rank tilings. */
static double launch_clocks(const stencil_loop *self, const mr_target *target, double cells,
                            double compute)
{
    const double bytes =
        2 * cells * self->fields * (double)mr_type_size(loop_start(self->loop, 0)->type);
    return 4000 + bytes / (16.0 * target->compute_units) + compute;
}

static bool estimate(const stencil_loop *self, const mr_target *target, tiling *tile)
{
    const int size = (int)mr_type_size(loop_start(self->loop, 0)->type);
    const int height = tile->down * tile->rows;
    const int width = tile->across * 4;
    tile->margin[0] = tile->passes * self->reach[0];
    tile->margin[1] = (int)divide_up((int64_t)tile->passes * self->reach[1], 4) * 4;
    /* With two rows of threads in a warp, this puts them on different banks. */
    tile->pitch = width + (tile->across == 16 ? 16 / tile->rows : 0);
    if (tile->across * tile->down > target->max_threads || height <= 2 * tile->margin[0] ||
        width <= 2 * tile->margin[1] || tile->rows < self->reach[0] ||
        tile->rows * self->fields * size > 32 ||
        (int64_t)height * tile->pitch * self->fields * size > target->local_bytes)
        return false;
    tile->tiles = self->planes.extent[0] *
                  divide_up(self->planes.extent[1], height - 2 * tile->margin[0]) *
                  divide_up(self->planes.extent[2], width - 2 * tile->margin[1]);
    const double traded =
        (self->reach[0] * 4.0 / tile->rows + self->reach[1]) * self->fields * size / 4;
    const double pass = (double)height * width * (traded / 32 + self->work * size / 512) + 80;
    const double cells = (double)mr_shape_count(self->planes);
    const double waves = (double)divide_up(tile->tiles, target->compute_units);
    const int64_t count = self->loop->task->loop.count;
    const int64_t launches = count / tile->passes;
    const int64_t rest = count % tile->passes;
    tile->clocks =
        (double)launches * launch_clocks(self, target,
                                         (cells + (double)tile->tiles * height * width) / 2,
                                         waves * pass * tile->passes) +
        (double)(rest + (rest > 0)) * launch_clocks(self, target, cells, 0);
    return tile->tiles <= INT32_MAX;
}

/* Gives no passes if single ones are best. */
static tiling choose_tiling(const stencil_loop *self, const mr_target *target)
{
    static const tiling shapes[] = {{32, 8, 8},  {32, 8, 4},  {32, 16, 4}, {32, 16, 2}, {16, 16, 4},
                                    {16, 16, 2}, {16, 32, 2}, {16, 32, 1}, {256, 1, 1}};
    const int64_t count = self->loop->task->loop.count;
    tiling best = {.clocks = (double)count *
                             launch_clocks(self, target, (double)mr_shape_count(self->planes), 0)};
    for (size_t place = 0; place < G_N_ELEMENTS(shapes); place++) {
        tiling next = shapes[place];
        for (next.passes = 2; next.passes <= MIN(count, MAX_PASSES); next.passes++) {
            if (estimate(self, target, &next) && next.clocks < best.clocks)
                best = next;
        }
    }
    return best;
}

static void append_stencil(GString *text, const node *task)
{
    const mr_array *weights = &task->task->device.window->weights;
    const int64_t width = weights->shape.extent[weights->shape.rank - 1];
    const int64_t taps = mr_shape_count(weights->shape);
    g_autoptr(GString) sum = g_string_new("(cell)0");
    for (int64_t tap = 0; tap < taps; tap++) {
        if (mr_array_real(weights, tap) == 0)
            continue;
        g_autofree char *weight = literal_text(weights, tap);
        g_autofree char *call = g_strdup_printf(
            "mr_fma((cell)%s, AT(%d, %d, %d), ", weight, task->operands[0]->carried.place,
            (int)(tap / width - taps / width / 2), (int)(tap % width - width / 2));
        g_string_append_c(g_string_prepend(sum, call), ')');
    }
    g_string_append(text, sum->str);
}

/* Gives the kernel its next values, as functions of the cells and stencils that it holds. */
static void load_nexts(mr_unit *unit, const stencil_loop *self, const tiling *tile,
                       mr_kernel *kernel)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) arguments = g_string_new(NULL);
    for (guint place = 0, count = 0; place < self->body->len; place++) {
        node *value = self->body->pdata[place];
        node pattern = {
            .kind = NODE_ARGUMENT, .type = value->type, .shape = value->shape, .port = (int)count};
        g_autofree node **operands = g_new(node *, value->operand_count + 1);
        for (int operand = 0; operand < value->operand_count; operand++) {
            node *copy = g_hash_table_lookup(copies, value->operands[operand]);
            operands[operand] = copy ? copy : value->operands[operand];
        }
        if (node_is_pure(value)) {
            pattern = *value;
            pattern.operands = operands;
            pattern.loop = NULL;
            pattern.loop_depths = 0;
        } else if (value->kind == NODE_CARRIED) {
            g_string_append_printf(arguments, "%sAT(%d, 0, 0)", count++ ? ", " : "",
                                   value->carried.place);
        } else {
            append_stencil(g_string_append(arguments, count++ ? ", " : ""), value->operands[0]);
        }
        node *copy = node_new(unit, &pattern);
        if (copy)
            copy->unit = value->unit;
        g_hash_table_insert(copies, value, copy);
    }
    mr_kernel_define_text(kernel, "ARGUMENTS", arguments->str);
    for (int field = 0; field < self->fields; field++) {
        node *next = loop_next(self->loop, field);
        node *copy = g_hash_table_lookup(copies, next);
        const char *name = mr_format(unit, "next%d", field);
        mr_kernel_load(kernel, name, mr_reshape(unit, copy ? copy : next, self->planes));
        mr_kernel_rereads(kernel, name, tile->passes);
        kernel_pass_arguments(kernel, name);
    }
}

static void add_kernel(mr_unit *unit, const stencil_loop *self, const tiling *tile, node **values)
{
    mr_kernel *kernel =
        mr_kernel_new(unit, "passes", passes_source, tile->tiles, tile->across * tile->down);
    const struct {
        const char *name;
        int number;
    } constants[] = {
        {"FIELDS", self->fields},      {"EDGE", self->edge},          {"REACH_Y", self->reach[0]},
        {"REACH_X", self->reach[1]},   {"PASSES", tile->passes},      {"ACROSS", tile->across},
        {"DOWN", tile->down},          {"ROWS", tile->rows},          {"PITCH", tile->pitch},
        {"MARGIN_Y", tile->margin[0]}, {"MARGIN_X", tile->margin[1]},
    };
    for (size_t place = 0; place < G_N_ELEMENTS(constants); place++)
        mr_kernel_define(kernel, constants[place].name, constants[place].number);
    g_autoptr(GString) each = g_string_new("#define EACH_FIELD(step)");
    for (int field = 0; field < self->fields; field++) {
        const char *name = mr_format(unit, "in%d", field);
        g_string_append_printf(each, " step(%d)", field);
        mr_kernel_load(kernel, name, mr_reshape(unit, values[field], self->planes));
        mr_kernel_widen(kernel, name, 4);
    }
    mr_kernel_include(kernel, each->str);
    load_nexts(unit, self, tile, kernel);
    for (int field = 0; field < self->fields; field++) {
        const node *start = loop_start(self->loop, field);
        const char *name = mr_format(unit, "out%d", field);
        values[field] = mr_reshape(unit, mr_kernel_store(kernel, name, start->type, self->planes),
                                   start->shape);
        mr_kernel_widen(kernel, name, 4);
    }
}

void lower_stencil_loop(mr_unit *unit, node *loop, node **results)
{
    const mr_target *target = &unit->lowering->traits->target;
    const loop_info original = loop->task->loop;
    g_autoptr(GPtrArray) body = g_ptr_array_new();
    stencil_loop self = {loop, original.carried_count - 1, .body = body, .edge = -1};
    const tiling tile =
        !target->is_cpu && matches(&self) ? choose_tiling(&self, target) : (tiling){0};
    if (!tile.passes)
        return;

    loop_frame *frame = graph_copy_bytes(unit->graph, original.frame, sizeof(loop_frame));
    frame->count = original.count / tile.passes;
    node *values[MAX_FIELDS + 1] = {0};
    for (int place = 0; place <= self.fields; place++)
        values[place] = loop_carried(unit, frame, place, loop_start(loop, place));
    add_kernel(unit, &self, &tile, values);
    values[self.fields] = MR_EXPR(unit, "a + 1", values[self.fields]);
    loop_close(unit, frame, loop->operands, values, NULL, NULL, results);
    if (mr_failed(unit))
        return;
    ((task_info *)results[0]->operands[0]->task)->loop.passes_per_pass = tile.passes;
    results[self.fields] = mr_literal_integer(unit, original.count);
    if (original.count % tile.passes == 0 && !unit->lowering->may_resume)
        return;

    task_info *rest = graph_copy_bytes(unit->graph, loop->task, sizeof(task_info));
    rest->loop.count = original.count % tile.passes;
    loop->task = rest;
    for (int field = 0; field < self.fields; field++) {
        loop->operands[field] = results[field];
        results[field] = loop->results[field];
    }
}
