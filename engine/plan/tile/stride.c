/* Gives a loop a stride: one tiled kernel for several of its passes.
 *
 * The kernel takes every carried value that depends on no fold, and gives each pass's folds. The
 * rest is scalar work, which is written out for each pass after it: carried values that do depend
 * on folds, `until`, and the gates of sinks. If any of those two kinds holds, the stride is
 * dropped, and single passes find the exact one. Gates that the host can foresee need no test. */
#include "engine/graph/structure.h"
#include "engine/plan/common/lowering.h"
#include "engine/plan/tile/extract.h"
#include "engine/plan/tile/launch.h"
#include "engine/plan/tile/layers.h"
#include "engine/plan/tile/parts.h"
#include "engine/plan/tile/passes.h"
#include "engine/plan/tile/tile.h"

#include <math.h>

/* Of the scalar work that is written out: the nodes and elements of each pass. */
enum { MAX_WRITTEN_NODES = 64, MAX_WRITTEN_ELEMENTS = 1 };

typedef struct {
    mr_unit *unit;
    node *loop;
    const loop_frame *frame;
    int count;     /* of carried values */
    int taken;     /* by the kernel, unless they are late: all, or all but an unused counter */
    bool *is_late; /* by place: it depends on a fold */
    const loop_stops *stops;
    GPtrArray *scalars;            /* the nodes to write out, operands first */
    GPtrArray *outputs, *replaced; /* of the kernel, and their NODE_CARRIEDs */
    bool is_split;                 /* the kernel has the parts of complex values */
    bool has_layers;               /* it has those of stacks */
    cell_refusal refusal;
    node **starts; /* of a stride, by place */
} strider;

static bool vectorises_loops(const strider *self)
{
    return hardware_of(&self->unit->lowering->traits->target)->vectorises_loops;
}

static bool is_total_result(const node *value)
{
    return value->kind == NODE_RESULT && node_is_total(value->operands[0]);
}

/* Whether any node that `value` comes from, in the same pass, is a total or is carried late. */
static bool comes_late(const strider *self, const node *value, GHashTable *seen)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (void *)value);
    while (waiting->len) {
        const node *next = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        if (next->loop != self->frame || !g_hash_table_add(seen, (void *)next))
            continue;

        if (node_is_total(next) ||
            (next->kind == NODE_CARRIED && self->is_late[next->carried.place]))
            return true;
        for (int place = 0; place < next->operand_count; place++)
            g_ptr_array_add(waiting, next->operands[place]);
    }
    return false;
}

static void find_late(strider *self)
{
    for (bool grew = true; grew;) {
        grew = false;
        g_autoptr(GHashTable) early = g_hash_table_new(NULL, NULL);
        for (int place = 0; place < self->count; place++) {
            if (self->is_late[place] || !comes_late(self, loop_next(self->loop, place), early))
                continue;
            self->is_late[place] = grew = true;
            g_hash_table_remove_all(early);
        }
    }
}

static bool refuse(strider *self, const node *value, const char *reason)
{
    self->refusal = (cell_refusal){value, reason};
    return false;
}

/* Notes the scalar work behind a value, and in `places` the carried values that it needs. */
static bool take_scalars(strider *self, node *value, GArray *places, int depth)
{
    if (value->loop != self->frame || g_ptr_array_find(self->scalars, value, NULL))
        return true;
    if (self->scalars->len + depth >= MAX_WRITTEN_NODES)
        return refuse(self, value, "there is too much scalar work between passes");
    if (is_total_result(value)) {
        if (!g_ptr_array_find(self->outputs, value->operands[0], NULL))
            g_ptr_array_add(self->outputs, value->operands[0]);
    } else if (node_count(value) > MAX_WRITTEN_ELEMENTS || value->kind == NODE_RESULT) {
        return refuse(self, value, "it needs the whole of an array before the next pass");
    } else if (value->kind == NODE_CHECK) {
        return refuse(self, value, "it could fail in a pass that is not to run");
    } else if (value->kind == NODE_CARRIED) {
        g_array_append_val(places, value->carried.place);
    }
    for (int place = 0; node_is_pure(value) && place < value->operand_count; place++) {
        if (!take_scalars(self, value->operands[place], places, depth + 1))
            return false;
    }
    g_ptr_array_add(self->scalars, value);
    return true;
}

static bool divide_work(strider *self)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) body = loop_body(self->loop);
    g_autofree node **carried = g_new0(node *, self->count);
    for (guint place = 0; place < body->len; place++) {
        node *value = body->pdata[place];
        if (value->kind == NODE_CARRIED)
            carried[value->carried.place] = value;
    }
    find_late(self);
    for (int place = 0; place < self->taken; place++) {
        if (self->is_late[place]) {
            g_array_append_val(places, place);
        } else {
            g_ptr_array_add(self->outputs, loop_passed_on(self->loop, place));
            g_ptr_array_add(self->replaced, carried[place]);
        }
    }
    for (guint place = 0; place < self->stops->unknown->len; place++) {
        if (!take_scalars(self, self->stops->unknown->pdata[place], places, 0))
            return false;
    }
    for (guint next = 0; next < places->len; next++) {
        if (!take_scalars(self, loop_next(self->loop, g_array_index(places, int, next)), places, 0))
            return false;
    }
    return true;
}

static bool is_inside(G_GNUC_UNUSED const node *user, const node *operand, void *data)
{
    const strider *self = data;
    return operand->loop == self->frame && !g_ptr_array_find(self->replaced, operand, NULL);
}

static bool can_run_ahead(strider *self, const cell_program *program)
{
    for (int number = 0; number < cells_count(program); number++) {
        const cell_step *step = cells_step(program, number);
        if (step->kind == CELL_LOAD && step->value->loop == self->frame && !step->is_carried)
            return refuse(self, step->value, "it changes what a whole pass depends on");
        if (step->value->kind == NODE_CHECK && step->kind == CELL_COMPUTE && loop_until(self->loop))
            return refuse(self, step->value, "it could fail in a pass that is not to run");
    }
    return tile_has_room(program) || refuse(self, self->loop, "it has too many arrays");
}

static cell_program *extract_outputs(strider *self, const GPtrArray *outputs, const GArray *layers)
{
    const cell_request request = {self->unit->graph, is_inside,      self,
                                  outputs,           self->replaced, vectorises_loops(self)};
    cell_program *program = cells_extract(&request, &self->refusal);
    for (guint place = 0; program && layers && place < layers->len; place++)
        cells_output(program, place)->layer = g_array_index(layers, cell_layer, place);
    for (int place = 0, number = 0; program && place < self->taken; place++) {
        const node *next = loop_next(self->loop, place);
        if (loop_is_record(self->frame, place))
            cells_output(program, number)->layer = (cell_layer){
                number, 0, self->frame->count, .counter = next->operands[0]->operands[1]};
        number += !self->is_late[place];
    }
    if (program && !can_run_ahead(self, program))
        g_clear_pointer(&program, cells_free);
    return program;
}

/* Whether it would leave most of a CPU's vectors empty. */
static bool has_short_rows(const strider *self, const cell_program *program)
{
    if (program->outputs->len == 0)
        return false;
    const cell_step *first = cells_step(program, cells_output(program, 0)->steps[0]);
    const int last = program->rank - 1;
    return vectorises_loops(self) && last > 0 && step_varies(first, last) &&
           first->end[last] - first->first[last] < 8;
}

static cell_program *extract_body(strider *self)
{
    if (!loop_runs_unattended(self->loop)) {
        refuse(self, self->loop, "each pass needs the host, or holds a loop");
        return NULL;
    }
    if (!divide_work(self))
        return NULL;
    g_autoptr(GPtrArray) outputs = g_ptr_array_copy(self->outputs, NULL, NULL);
    const bool may_split = !self->frame->record_count;
    for (int place = 0; place < self->taken && may_split && vectorises_loops(self); place++)
        self->is_split |=
            !self->is_late[place] && mr_type_is_complex(loop_start(self->loop, place)->type);
    if (self->is_split)
        split_complex(self->unit, self->frame, outputs, self->replaced);
    if (mr_failed(self->unit)) {
        refuse(self, self->loop, "it has failed");
        return NULL;
    }
    cell_program *program = extract_outputs(self, outputs, NULL);
    if ((program && !has_short_rows(self, program)) || self->is_split || !may_split)
        return program;
    g_autoptr(GArray) layers = split_layers(self->unit, self->frame, outputs, self->replaced);
    self->has_layers = layers;
    if (!layers)
        return program;
    cells_free(program);
    return extract_outputs(self, outputs, layers);
}

static node *find_start(mr_unit *unit, node *value, void *data)
{
    const strider *self = data;
    if (value->loop != self->frame)
        return value;
    if (value->kind == NODE_CARRIED)
        return self->starts[value->carried.place];
    /* A part or a layer of one. */
    node pattern = *value;
    pattern.operands = (node *[]){find_start(unit, value->operands[0], data)};
    pattern.loop = NULL;
    pattern.loop_depths = 0;
    return node_new(unit, &pattern);
}

static node *written(const strider *self, node *const *copies, node *value)
{
    guint place = 0;
    return g_ptr_array_find(self->scalars, value, &place) ? copies[place] : value;
}

static node *write_scalar(const strider *self, const node *value, node *const *copies)
{
    g_autofree node **operands = g_new(node *, value->operand_count + 1);
    for (int place = 0; place < value->operand_count; place++)
        operands[place] = written(self, copies, value->operands[place]);
    node pattern = *value;
    pattern.operands = operands;
    pattern.loop = NULL;
    pattern.loop_depths = 0;
    node *copy = node_new(self->unit, &pattern);
    if (copy)
        copy->unit = value->unit;
    return copy;
}

/* Takes `present` through one pass, and gives whether the loop stops there. */
static node *write_pass(const strider *self, node *const *results, int pass, node **present,
                        node *stops)
{
    mr_unit *unit = self->unit;
    g_autofree node **copies = g_new0(node *, self->scalars->len + 1);
    for (guint place = 0; place < self->scalars->len; place++) {
        const node *value = self->scalars->pdata[place];
        guint output = 0;
        if (value->kind == NODE_CARRIED)
            copies[place] = present[value->carried.place];
        else if (!node_is_pure(value) &&
                 g_ptr_array_find(self->outputs, value->operands[0], &output))
            copies[place] =
                mr_reshape(unit, mr_slice(unit, results[2 * output + value->port], 0, pass, 1, 1),
                           value->shape);
        else
            copies[place] = write_scalar(self, value, copies);
    }
    for (int place = 0; place < self->count; place++)
        present[place] = written(self, copies, loop_next(self->loop, place));
    const GPtrArray *unknown = self->stops->unknown;
    for (guint place = 0; place < unknown->len; place++)
        stops = MR_EXPR(unit, "a or b", stops, written(self, copies, unknown->pdata[place]));
    return stops;
}

static void add_stride(strider *self, const cell_program *program, const tile_choice *choice,
                       int lead_in)
{
    mr_unit *unit = self->unit;
    const loop_frame *frame = graph_copy_bytes(unit->graph, self->frame, sizeof(loop_frame));
    g_autofree node **nexts = g_new(node *, self->count);
    for (int place = 0; place < self->count; place++)
        nexts[place] = self->starts[place] =
            loop_carried(unit, frame, place, loop_start(self->loop, place));
    /* The loop's own gate is tested before any of its passes. */
    unit->gate = NULL;
    g_autofree node **results = tile_launch(unit, program, choice, find_start, self);
    node *stops = mr_cast(unit, mr_literal_integer(unit, 0), MR_BOOL);
    for (int pass = 0; pass < (self->scalars->len ? choice->passes : 1); pass++)
        stops = write_pass(self, results, pass, nexts, stops);
    for (size_t place = 0, early = 0, more = self->outputs->len; (int)place < self->taken;
         place++) {
        if (self->is_late[place])
            continue;
        nexts[place] = results[2 * early++];
        if (self->is_split && mr_type_is_complex(self->starts[place]->type))
            nexts[place] = MR_EXPR(unit, "complex(a, b)", nexts[place], results[2 * more++]);
    }
    nexts[self->count - 1] = MR_EXPR(unit, "a + b", self->starts[self->count - 1],
                                     mr_literal_integer(unit, choice->passes));
    if (!mr_failed(unit))
        self->loop = loop_with_stride(
            unit->graph, self->loop, loop_stops_stride(self->stops, frame, choice->passes, lead_in),
            nexts, stops);
}

node *tile_loop(mr_unit *unit, node *loop, const loop_stops *stops, bool counter_is_used)
{
    const loop_info *info = &loop->task->loop;
    const int count = info->carried_count;
    g_autofree node **starts = g_new0(node *, count);
    g_autofree bool *is_late = g_new0(bool, count);
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    g_autoptr(GPtrArray) outputs = g_ptr_array_new(), replaced = g_ptr_array_new();
    strider self = {unit,  loop,    info->frame, count,    count - !counter_is_used, is_late,
                    stops, scalars, outputs,     replaced, .starts = starts};
    g_autoptr(cell_program) program = extract_body(&self);
    int lead_in = 0;
    const tile_choice choice = program
                                   ? tile_choose_passes(program, &unit->lowering->traits->target,
                                                        stops, scalars->len > 0, &lead_in)
                                   : (tile_choice){1};
    /* Even one pass gains by layers, which its other kernels would gather from the stack. */
    if (choice.passes > 1 ||
        (program && self.has_layers && !loop_stops_exist(stops) && !isinf(choice.estimate.clocks)))
        add_stride(&self, program, &choice, lead_in);
    else if (!info->frame->is_internal || self.refusal.value != loop)
        lowering_note(unit->lowering, "the passes of '%s' share no tiles: %s", mr_name(unit),
                      program ? "more would not be faster"
                              : refusal_text(unit->graph, &self.refusal));
    return self.loop;
}
