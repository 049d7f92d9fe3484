/* The kernel of a group of folds: its template, for rows or for columns, and its launch. */
#include "engine/plan/code/phases.h"
#include "engine/plan/fold/fold.h"

#include "kernels/columns-fold.h"
#include "kernels/columns.h"
#include "kernels/rows-fold.h"
#include "kernels/rows.h"

/* Of shared memory for joining totals. More would keep other groups off the compute unit. */
enum { MAX_SHARED_BYTES = 16 << 10 };

/* A thread's turns along a row are written out up to these, and their loads then overlap. */
enum { MAX_UNROLLED_TURNS = 8, MAX_UNROLLED_ELEMENTS = 32 };
/* Columns up to these heights have a loop of a known count: an inner axis, and any. */
enum { MAX_KNOWN_INNER = 64, MAX_KNOWN_HEIGHT = 8 };

/* Whether a lowered fold goes along the whole of an axis that is not likely to be a length. */
static bool folds_inner_axis(const node *fold)
{
    const node *table = node_base(fold->operands[0]);
    const node *maker = table->kind == NODE_RESULT ? table->operands[0] : table;
    const bool is_of_parts =
        maker->kind == NODE_FOLD || (maker->kind == NODE_KERNEL && maker->task->kernel.tiles);
    return fold->operands[0]->shape.extent[0] > 1 && fold->results[0]->shape.extent[1] == 1 &&
           !is_of_parts;
}

static void give_span(emitter *out, kernel_code *code, const char *whole, bool is_known)
{
    const node *first = out->group->root;
    const char *const names[] = {whole, "SPAN"};
    const int64_t numbers[] = {first->operands[0]->shape.extent[1], first->task->fold.layout.span};
    for (size_t place = 0; place < G_N_ELEMENTS(names); place++) {
        if (is_known)
            code_define(code, names[place], numbers[place]);
        else
            code_pass(out, code, names[place], numbers[place]);
    }
}

/* For so many states of each fold. */
static int64_t shared_bytes(const emitter *out, int states)
{
    int64_t bytes = 0;
    for (guint place = 0; place < out->group->members->len; place++) {
        const node *member = g_array_index(out->group->members, fused_member, place).value;
        if (member->kind == NODE_FOLD)
            bytes += divide_up(states * fold_padded_bytes(member), 128) * 128;
    }
    return bytes;
}

static void code_rows(emitter *out, kernel_code *code)
{
    const node *first = out->group->root;
    const fold_layout *layout = &first->task->fold.layout;
    const mr_target *target = out->fusion->target;
    phases_write(out, layout->lanes, "wide");
    code_define(code, "HAS_CELLS", phases_write(out, 1, "single"));

    const int threads = threads_in_group(target, 256);
    code->name = "rows";
    code->threads = MAX(layout->team, threads);
    code->groups = divide_up(node_count(first->results[0]), code->threads / layout->team);
    const mr_shape table = first->operands[0]->shape;
    const int64_t turns = divide_up(layout->span, (int64_t)layout->team * layout->lanes);
    const bool is_unrolled =
        hardware_of(target)->keeps_registers &&
        (turns <= MAX_UNROLLED_TURNS || turns * layout->lanes <= MAX_UNROLLED_ELEMENTS);
    const bool is_known = folds_inner_axis(first);
    const int most = MAX(MAX_UNROLLED_TURNS, MAX_UNROLLED_ELEMENTS / layout->lanes);
    give_span(out, code, "COLUMNS", is_known);
    code_pass(out, code, "PIECES", node_count(first->results[0]));
    code_define(code, "IS_KNOWN", is_known);
    code_define(code, "TURNS", !is_unrolled ? 0 : is_known ? turns : power_of_two(turns, most));
    code_define(code, "HAS_TAIL",
                layout->lanes > 1 && (table.extent[1] % layout->lanes ||
                                      (!is_known && (!hardware_of(target)->aligns_vectors ||
                                                     table.extent[0] == 1))));
    if (layout->team > MAX(target->warp, 1))
        code->shared_bytes = shared_bytes(out, code->threads / MAX(target->warp, 1));
    code_define(code, "TEAM", layout->team);
    phases_add_template(out, code, rows_source, rows_fold_source);
}

/* Where a GPU crosses its columns several times, a group takes fewer and so finds them cached. */
static void deepen(fold_layout *layout, int64_t height, int threads)
{
    const int team = power_of_two(height / 8, MAX(threads / 8, 1));
    if (team <= layout->team)
        return;
    layout->team = team;
    layout->across = MIN(layout->across, threads / team);
}

static void code_columns(emitter *out, kernel_code *code)
{
    const node *first = out->group->root;
    const mr_shape table = first->operands[0]->shape;
    const mr_target *target = out->fusion->target;
    fold_layout layout = first->task->fold.layout;
    const bool has_cells = phases_write(out, layout.lanes, "take");
    int passes = has_cells, bytes = 0;
    for (guint place = 0; place < out->group->members->len; place++) {
        const node *member = g_array_index(out->group->members, fused_member, place).value;
        passes += member->kind == NODE_FOLD;
        bytes += member->kind == NODE_FOLD ? fold_state_bytes(member, 0) : 0;
    }
    if (passes > 1 && hardware_of(target)->needs_many_threads)
        deepen(&layout, table.extent[1], power_of_two(256, target->max_threads));

    code->name = layout.is_tiled ? "pairs" : "columns";
    code->threads = layout.across * layout.team;
    const int64_t tiles = divide_up(layout.strip_count, layout.across);
    code->groups = tiles * first->results[0]->shape.extent[1];
    int batch = layout.lanes;
    while (batch > 1 &&
           batch * bytes * code->threads > MIN(MAX_SHARED_BYTES, target->local_bytes / 2))
        batch /= 2;
    give_span(out, code, "HEIGHT",
              table.extent[1] <= (folds_inner_axis(first) ? MAX_KNOWN_INNER : MAX_KNOWN_HEIGHT));
    code_pass(out, code, "OUTER", table.extent[0]);
    code_pass(out, code, "WIDTH", table.extent[2]);
    code_pass_divisor(out, code, "BLOCKS_DOWN", divide_up(table.extent[0], layout.rows));
    code_pass_divisor(out, code, "TILES", tiles);
    code_pass_divisor(out, code, "PANEL", layout.panel);
    code_define(code, "STICKS_OUT",
                layout.lanes > 1 &&
                    (!hardware_of(target)->aligns_vectors || table.extent[2] % layout.lanes));
    if (layout.team > 1)
        code->shared_bytes = shared_bytes(out, batch * power_of_two(code->threads, INT_MAX / 2));
    code_define(code, "ROWS", layout.rows);
    code_define(code, "STRIPS", layout.strips);
    code_define(code, "ACROSS", layout.across);
    code_define(code, "TEAM", layout.team);
    code_define(code, "BATCH", batch);
    code_define(code, "HAS_CELLS", has_cells);
    g_string_append_printf(code->text, "#define UNROLL_TURNS _Pragma(\"unroll %d\")\n",
                           hardware_of(target)->keeps_registers ? layout.unroll : 1);
    phases_add_template(out, code, columns_source, columns_fold_source);
}

void code_folds(emitter *out, kernel_code *code)
{
    const node *first = out->group->root;
    code->may_merge = true;
    phases_declare(out);
    out->varies = true;
    out->uses_quick_forms = true;
    code_pass_divisor(out, code, "PARTS", first->results[0]->shape.extent[1]);
    code_define(code, "HAS_PARTS", first->results[0]->shape.extent[1] > 1);
    code_define(code, "LANES", first->task->fold.layout.lanes);
    (first->operands[0]->shape.rank == 2 ? code_rows : code_columns)(out, code);
    phases_write_results(out);
}
