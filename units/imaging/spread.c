/* Spreading values from neighbour to neighbour until nothing changes.
 *
 * A launch settles each tile whose surroundings have changed, in place. Launches repeat until no
 * tile has news for another. */
#include "units/imaging/spread.h"

#include "kernels/spread.h"

/* Each pass of the loop copies the values, so it has several launches. */
enum { PASS_LAUNCHES = 8, TILE_CELLS = 1024, ALL_NEWS = 127 };

typedef struct {
    neighbourhood near;
    spread_rule rule;
} spreading;

typedef struct {
    const spreading *how;
    const mr_target *target;
    mr_value *ground;
    mr_shape volumes, tile, tiles;
} tiled_spreading;

static void settle_tiles(mr_unit *unit, const tiled_spreading *self, mr_value **values,
                         mr_value **news)
{
    const int threads = threads_in_group(self->target, self->target->max_threads >= 256 ? 256 : 32);
    mr_kernel *kernel =
        mr_kernel_new(unit, "spread", spread_source, mr_shape_count(self->tiles), threads);
    include_neighbours(kernel, self->volumes, self->how->near.connectivity);
    mr_kernel_define(kernel, "DEEP", self->tile.extent[1]);
    mr_kernel_define(kernel, "HIGH", self->tile.extent[2]);
    mr_kernel_define(kernel, "WIDE", self->tile.extent[3]);
    mr_kernel_define_text(kernel, "TAKES", self->how->rule.takes);
    mr_kernel_define_text(kernel, "BECOMES", self->how->rule.becomes);
    mr_kernel_define_text(kernel, "BEYOND", self->how->rule.beyond);
    mr_kernel_load(kernel, "ground", self->ground);
    mr_kernel_load(kernel, "heard", *news);
    *values = mr_kernel_take_over(kernel, "values", *values);
    *news = mr_kernel_store(kernel, "news", MR_U8, self->tiles);
}

static mr_value *pass(mr_unit *unit, mr_value **carried, void *data)
{
    for (int launch = 0; launch < PASS_LAUNCHES; launch++)
        settle_tiles(unit, data, &carried[0], &carried[1]);
    return MR_EXPR(unit, "a == 0", fold_frames(unit, MR_FOLD_MAX, 0, carried[1]));
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const spreading *how = job->data;
    const mr_shape volumes = as_volumes(unit, job->shapes[0], how->near.leading);
    tiled_spreading self = {how, job->target, mr_reshape(unit, job->inputs[1], volumes), volumes,
                            .tiles = volumes};
    self.tile = volumes.extent[1] > 1   ? MR_SHAPE(1, 8, 8, 16)
                : volumes.extent[2] > 1 ? MR_SHAPE(1, 1, 32, 32)
                                        : MR_SHAPE(1, 1, 1, TILE_CELLS);
    for (int axis = 0; axis < 4; axis++)
        self.tiles.extent[axis] = divide_up(volumes.extent[axis], self.tile.extent[axis]);
    /* A plain pointer converts nothing, so memory must hold what registers do. */
    const mr_type type = mr_value_type(job->inputs[0]);
    const bool is_single = type == MR_F16 || (type == MR_F64 && !job->target->has_f64);
    mr_value *carried[] = {
        mr_cast(unit, mr_reshape(unit, job->inputs[0], volumes), is_single ? MR_F32 : type),
        mr_broadcast(unit, mr_cast(unit, mr_literal_integer(unit, ALL_NEWS), MR_U8), self.tiles)};
    mr_iterate(unit, 2, carried, pass, &self);
    job->outputs[0] = mr_cast(unit, carried[0], type);
}

mr_value *spread(mr_unit *unit, mr_value *start, mr_value *ground, neighbourhood near,
                 spread_rule rule)
{
    const mr_shape shape = mr_value_shape(start);
    const spreading how = {near, rule};
    as_volumes(unit, shape, near.leading);
    mr_task *task = frame_task(unit, near.leading, lower, kept(unit, &how, sizeof how),
                               MR_VALUES(start, ground));
    return mr_task_output(task, mr_value_type(start), shape);
}
