/* The kernel of a row-wise group: a phase for each fold, and one for the maps of whole rows. */
#include "engine/plan/code/code.h"
#include "engine/plan/code/operations.h"

#include "kernels/rows-fold.h"
#include "kernels/rows.h"

static node *member_at(const emitter *out, guint place)
{
    return g_array_index(out->group->members, fused_member, place).value;
}

static const char *known_name(emitter *out, guint member, int port)
{
    return emitter_text(out, "known->fold%u.s%d", member, port);
}

/* Starts a function that knows the folds before member `end`. */
static void begin_phase(emitter *out, int lanes, guint end)
{
    emitter_begin(out, 1, lanes);
    for (guint place = 0; place < end; place++) {
        const node *fold = member_at(out, place);
        for (int port = 0; port < fold->result_count; port++)
            emitter_give(out, fold->results[port], known_name(out, place, port), 0);
    }
}

static coordinates cell_parameters(emitter *out)
{
    const mr_shape table = out->group->root->operands[0]->shape;
    return (coordinates){{emitter_parameter(out, "line", table.extent[0], 0, false),
                          emitter_parameter(out, "column", table.extent[1], EMIT_LANE, true)}};
}

static const char cell_signature[] =
    "MR_BUFFERS, const row_folds *known, mr_index line, mr_index column";

static void write_fold(emitter *out, guint member, int lanes, const char *suffix)
{
    const node *fold = member_at(out, member);
    begin_phase(out, lanes, member);
    const coordinates at = cell_parameters(out);
    g_autoptr(GString) state = g_string_new(NULL);
    for (int port = 0; port < fold->operand_count; port++)
        g_string_append_printf(state, "%s, ", emit_element(out, fold->operands[port], &at).text);
    emitter_note_unit(out, fold);
    emit_statement(out, EMIT_LANE,
                   emitter_text(out,
                                "{ const fold%1$u_state next = {%2$s}; "
                                "into[lane] = fold%1$u_merge(into[lane], next); }",
                                member, state->str));
    emitter_end(out, emitter_text(out, "void fold%1$u_%2$s(%3$s, fold%1$u_state *into)", member,
                                  suffix, cell_signature));
}

/* Stores the needed maps that have `count` elements. Says whether there are any. */
static bool store_maps(emitter *out, int64_t count, const index_sum *flat)
{
    bool any = false;
    for (guint place = 0; place < out->group->members->len; place++) {
        node *value = member_at(out, place);
        if (!node_is_pure(value) || node_count(value) != count || !out->fusion->needed[value->id])
            continue;
        const coordinates at = index_unflatten(out->indices, value->shape, flat);
        emit_store(out, value, flat, emit_element(out, value, &at));
        any = true;
    }
    return any;
}

static bool write_cells(emitter *out, int lanes, const char *suffix)
{
    const mr_shape table = out->group->root->operands[0]->shape;
    begin_phase(out, lanes, out->group->members->len);
    const coordinates at = cell_parameters(out);
    const bool any =
        store_maps(out, mr_shape_count(table), index_flatten(out->indices, table, &at));
    emitter_end(out, emitter_text(out, "void cells_%s(%s)", suffix, cell_signature));
    return any;
}

static void write_results(emitter *out)
{
    const int64_t count = node_count(out->group->root->results[0]);
    begin_phase(out, 1, out->group->members->len);
    const index_sum *flat = emitter_parameter(out, "piece", count, 0, false);
    for (guint place = 0; place < out->group->members->len; place++) {
        const node *fold = member_at(out, place);
        for (int port = 0; port < fold->result_count; port++) {
            if (out->fusion->needed[fold->results[port]->id])
                emit_store(out, fold->results[port], flat, (term){known_name(out, place, port)});
        }
    }
    store_maps(out, count, flat);
    emitter_end(out, "void results(MR_BUFFERS, const row_folds *known, mr_index piece)");
}

static void declare_folds(emitter *out, GString *shared, GString *phases)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    for (guint place = 0; place < out->group->members->len; place++) {
        const node *fold = member_at(out, place);
        if (fold->kind != NODE_FOLD)
            continue;
        const char *name = emitter_text(out, "fold%u", place);
        g_autofree char *source = folding_source(name, &fold->task->fold.folding, fold->operands);
        g_string_append(out->functions, source);
        g_string_append_printf(fields, " %1$s_state %1$s;", name);
        g_string_append_printf(shared, " SHARE(%s)", name);
        g_string_append_printf(phases, " known.%1$s = %1$s_row(MR_PASS, &known, at, %1$s_shared);",
                               name);
    }
    g_string_append_printf(out->functions, "typedef struct {%s } row_folds;\n\n", fields->str);
}

void code_rows(emitter *out, kernel_code *code)
{
    const node *first = out->group->root;
    const fold_info *layout = &first->task->fold;
    const mr_target *target = out->fusion->target;
    const int64_t pieces = node_count(first->results[0]);
    g_autoptr(GString) shared = g_string_new(NULL);
    g_autoptr(GString) phases = g_string_new(NULL);
    g_autoptr(GString) folds = g_string_new(NULL);
    declare_folds(out, shared, phases);
    for (guint place = 0; place < out->group->members->len; place++) {
        if (member_at(out, place)->kind != NODE_FOLD)
            continue;
        write_fold(out, place, layout->width, "wide");
        write_fold(out, place, 1, "single");
        g_string_append_printf(folds, "#undef FOLD\n#define FOLD(word) fold%u_##word\n%s", place,
                               rows_fold_source);
    }
    write_cells(out, layout->width, "wide");
    code_define(code, "HAS_CELLS", write_cells(out, 1, "single"));
    write_results(out);

    const int threads = target->is_cpu ? 1 : power_of_two(256, target->max_threads);
    code->name = "rows";
    code->threads = MAX(layout->threads, threads);
    code->groups = divide_up(pieces, code->threads / layout->threads);
    code_define(code, "ROWS", first->operands[0]->shape.extent[0]);
    code_define(code, "COLUMNS", first->operands[0]->shape.extent[1]);
    code_define(code, "PARTS", first->results[0]->shape.extent[1]);
    code_define(code, "SPAN", layout->span);
    code_define(code, "TEAM", layout->threads);
    code_define(code, "LANES", layout->width);
    g_string_append_printf(code->text, "#define SHARED_ARRAYS%s\n#define PHASES%s\n", shared->str,
                           phases->str);
    /* The template has a place for the folds, after the macros that they use. */
    g_autoptr(GString) text = g_string_new(rows_source);
    g_string_replace(text, "/* FOLDS */", folds->str, 1);
    g_string_append(code->text, text->str);
}
