/* The kernel of a group of folds: its template, for rows or for columns, and its launch. */
#include "engine/plan/code/phases.h"
#include "engine/plan/fold/fold.h"

#include "kernels/columns-fold.h"
#include "kernels/columns.h"
#include "kernels/rows-fold.h"
#include "kernels/rows.h"

/* Of shared memory for joining totals. More would keep other groups off the compute unit. */
enum { MAX_SHARED_BYTES = 16 << 10 };

static void code_rows(emitter *out, kernel_code *code)
{
    const node *first = out->group->root;
    const fold_layout *layout = &first->task->fold.layout;
    const mr_target *target = out->fusion->target;
    phases_write(out, layout->lanes, "wide");
    code_define(code, "HAS_CELLS", phases_write(out, 1, "single"));

    const int threads = target->is_cpu ? 1 : power_of_two(256, target->max_threads);
    code->name = "rows";
    code->threads = MAX(layout->team, threads);
    code->groups = divide_up(node_count(first->results[0]), code->threads / layout->team);
    code_define(code, "ROWS", first->operands[0]->shape.extent[0]);
    code_define(code, "COLUMNS", first->operands[0]->shape.extent[1]);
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
    if (passes > 1 && !target->is_cpu)
        deepen(&layout, table.extent[1], power_of_two(256, target->max_threads));

    code->name = layout.is_tiled ? "pairs" : "columns";
    code->threads = layout.across * layout.team;
    code->groups =
        divide_up(layout.strip_count, layout.across) * first->results[0]->shape.extent[1];
    int batch = layout.lanes;
    while (batch > 1 && batch * bytes * code->threads > MAX_SHARED_BYTES)
        batch /= 2;
    code_define(code, "OUTER", table.extent[0]);
    code_define(code, "HEIGHT", table.extent[1]);
    code_define(code, "WIDTH", table.extent[2]);
    code_define(code, "ROWS", layout.rows);
    code_define(code, "STRIPS", layout.strips);
    code_define(code, "PANEL", layout.panel);
    code_define(code, "ACROSS", layout.across);
    code_define(code, "TEAM", layout.team);
    code_define(code, "BATCH", batch);
    code_define(code, "HAS_CELLS", has_cells);
    g_string_append_printf(code->text, "#define UNROLL_TURNS _Pragma(\"unroll %d\")\n",
                           target->is_cpu ? 1 : layout.unroll);
    phases_add_template(out, code, columns_source, columns_fold_source);
}

void code_folds(emitter *out, kernel_code *code)
{
    const node *first = out->group->root;
    phases_declare(out);
    code_define(code, "PARTS", first->results[0]->shape.extent[1]);
    code_define(code, "SPAN", first->task->fold.layout.span);
    code_define(code, "LANES", first->task->fold.layout.lanes);
    (first->operands[0]->shape.rank == 2 ? code_rows : code_columns)(out, code);
    phases_write_results(out);
}
