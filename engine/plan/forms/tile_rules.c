/* The rules of a cell program and of its schedule. */
#include "engine/plan/forms/forms.h"
#include "engine/plan/tile/tiling.h"

static char *step_fault(int number, const char *rule)
{
    return rule ? g_strdup_printf("%s, in step s%d", rule, number) : NULL;
}

/* An extension along other axes passes on what its source has. */
static bool has_edge(const cell_program *program, const cell_step *step, int axis)
{
    while (step->edge[axis] == CELL_NO_EDGE && step->kind == CELL_EXTEND)
        step = cells_step(program, step->reads->step);
    return step->edge[axis] != CELL_NO_EDGE;
}

static const char *verify_read(const cell_program *program, const cell_step *step,
                               const cell_read *read)
{
    const cell_step *source = cells_step(program, read->step);
    REQUIRE(!(source->varies & ~step->varies), "a step varies wherever what it reads does");
    /* A join is a choice among steps, each of which has only some of its cells. */
    const bool may_choose = step->kind == CELL_COMPUTE && step->value->kind == NODE_FORMULA &&
                            step->value->formula.is_plain && step->read_count == 3 &&
                            step->value->operands[0]->type == MR_BOOL;
    for (int axis = 0; axis < program->rank; axis++) {
        if (!step_varies(source, axis)) {
            REQUIRE(!read->offset[axis], "a read moves only along axes on which its source varies");
            continue;
        }
        const bool is_within = step->first[axis] + read->offset[axis] >= source->first[axis] &&
                               step->end[axis] + read->offset[axis] <= source->end[axis];
        REQUIRE(is_within || may_choose || program->period[axis] || has_edge(program, source, axis),
                "a read goes beyond its source only where that has an edge mode");
    }
    return NULL;
}

static const char *verify_step(const cell_program *program, int number)
{
    const cell_step *step = cells_step(program, number);
    REQUIRE(!(step->varies >> program->rank), "a step varies along the grid's axes");
    REQUIRE(step->kind == CELL_LOAD                                ? step->read_count == 0
            : step->kind == CELL_COPY || step->kind == CELL_EXTEND ? step->read_count == 1
                                                                   : true,
            "a load reads nothing, and a copy one step");
    REQUIRE(!step->is_carried || step->kind == CELL_LOAD, "only a load is carried");
    for (int axis = 0; axis < program->rank; axis++)
        REQUIRE(!step_varies(step, axis) || step->first[axis] < step->end[axis],
                "a step has cells");
    for (int place = 0; place < step->read_count; place++) {
        const cell_read *read = &step->reads[place];
        REQUIRE(read->step >= 0 && read->step < number, "a step reads earlier ones");
        const char *rule = verify_read(program, step, read);
        REQUIRE(!rule, rule);
    }
    return NULL;
}

static const char *verify_output(const cell_program *program, const cell_output *output)
{
    for (int part = 0; part < output_step_count(output); part++)
        REQUIRE(output->steps[part] >= 0 && output->steps[part] < cells_count(program),
                "an output is a step");
    if (output->carried < 0)
        return NULL;
    REQUIRE(output->carried < cells_count(program), "an output replaces a step");
    const cell_step *load = cells_step(program, output->carried);
    REQUIRE(load->is_carried &&
                load->value->type == cells_step(program, output->steps[0])->value->type,
            "an output replaces a carried load of its type");
    return NULL;
}

char *cells_verify(const cell_program *program)
{
    char *fault = NULL;
    for (int number = 0; number < cells_count(program) && !fault; number++)
        fault = step_fault(number, verify_step(program, number));
    for (guint place = 0; place < program->outputs->len && !fault; place++) {
        const cell_output *output = cells_output(program, place);
        fault = step_fault(output->steps[0], verify_output(program, output));
    }
    return fault;
}

static bool covers(margins outer, margins inner)
{
    return outer.before >= inner.before && outer.after >= inner.after;
}

static const char *verify_held_read(const tile_kernel *kernel, int reader, const cell_read *read)
{
    const holding *own = &kernel->held[reader], *source = &kernel->held[read->step];
    const int *axes = kernel->tiling.axis;
    const bool is_held = step_is_held(kernel, read->step);
    REQUIRE(is_held || source->holder == own->holder, "a step is read inside its holder, or held");
    REQUIRE(source->is_steady || !own->is_steady, "a steady step reads steady ones");
    for (int axis = 0; axis < kernel->program->rank; axis++) {
        if (!step_varies(cells_step(kernel->program, read->step), axis))
            continue;
        const int64_t offset = read->offset[axis];
        const margins reach = read_reach(kernel->program, read, axis);
        REQUIRE(is_held || !offset, "a step that is read at an offset is held");
        REQUIRE(covers(source->need[axis], (margins){own->need[axis].before + reach.before,
                                                     own->need[axis].after + reach.after}),
                "a step is computed wherever its readers need it");
        const int way = axis == axes[WAY_ACROSS] ? WAY_ACROSS : WAY_DOWN;
        if (axis == axes[WAY_SWEEP])
            REQUIRE(step_lead(kernel, read->step) - step_lead(kernel, reader) - offset <
                        source->planes,
                    "a sweep keeps the planes that are read");
        else
            REQUIRE(axis == axes[way] ? covers(source->halo[way], (margins){-offset, offset})
                                      : !offset,
                    "a halo holds the cells that are read");
    }
    return NULL;
}

static const char *verify_holding(const tile_kernel *kernel, int number)
{
    const cell_step *step = cells_step(kernel->program, number);
    const holding *own = &kernel->held[number];
    REQUIRE(own->holder >= number && step_is_held(kernel, own->holder),
            "a step's holder is held, and comes no earlier");
    for (int axis = 0; axis < kernel->program->rank; axis++)
        REQUIRE(covers(kernel->axes[axis].margin, own->need[axis]),
                "a tile's margins cover what each step needs");
    for (int place = 0; place < step->read_count; place++) {
        const char *rule = verify_held_read(kernel, number, &step->reads[place]);
        REQUIRE(!rule, rule);
    }
    return NULL;
}

static const char *verify_axes(const tile_kernel *kernel, const mr_target *target)
{
    const tiling *chosen = &kernel->tiling;
    REQUIRE(tile_threads(chosen) <= target->max_threads, "a tile's threads fit in a group");
    REQUIRE(chosen->axis[WAY_SWEEP] < 0 || chosen->repeats == 1, "a sweep is not repeated");
    int64_t tiles = 1;
    for (int axis = 0; axis < kernel->program->rank; axis++) {
        const tile_axis *along = &kernel->axes[axis];
        const int64_t size = along->kept + along->margin.before + along->margin.after;
        REQUIRE(along->kept > 0 && along->count * along->kept >= along->extent,
                "the tiles cover the grid");
        for (int way = 0; way < PLANE_WAYS; way++)
            REQUIRE(axis != chosen->axis[way] ||
                        size == (int64_t)chosen->threads[way] * chosen->block[way],
                    "the threads' blocks make up a tile and its margins");
        tiles *= along->count;
    }
    REQUIRE(tiles == kernel->tiles, "there is a group for each tile");
    return NULL;
}

char *tiling_verify(const tile_kernel *kernel, const mr_target *target)
{
    char *fault = g_strdup(verify_axes(kernel, target));
    for (int number = 0; number < cells_count(kernel->program) && !fault; number++)
        fault = step_fault(number, verify_holding(kernel, number));
    return fault;
}
