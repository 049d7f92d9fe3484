/* Projects and backprojects in any geometry: the kernels' launches, and the derivatives. */
#include "units/tomography/cone.h"
#include "units/tomography/cone_task.h"
#include "units/tomography/rays.h"

#include "kernels/cone_patch.h"
#include "kernels/cone_pixels.h"
#include "kernels/cone_shadow.h"
#include "kernels/cone_smear.h"
#include "kernels/cone_smear_cpu.h"
#include "kernels/cone_smear_direct.h"
#include "kernels/cone_spread.h"
#include "kernels/cone_sum.h"
#include "kernels/cone_view.h"

enum { CPU_LANES = 16 };

/* Gives a kernel all that cone_view.cl needs, and its output. */
static mr_value *finish(mr_kernel *kernel, const mr_lowering *job, mr_value *in, mr_shape out)
{
    const cone_task *work = job->data;
    const beam_sizes *sizes = &work->sizes;
    const int64_t blocks = work->cut.blocks;
    mr_kernel_define(kernel, "HEIGHT", sizes->height);
    mr_kernel_define(kernel, "WIDTH", sizes->width);
    mr_kernel_define(kernel, "MIDDLE_SLICE", sizes->slices / 2);
    mr_kernel_define(kernel, "MIDDLE_ROW", sizes->rows / 2);
    mr_kernel_define(kernel, "BLOCKS", blocks);
    mr_kernel_define(kernel, "HALO", work->cut.halo);
    mr_kernel_define(kernel, "BLOCK_SLICES", blocks ? sizes->slices / blocks : 1);
    mr_kernel_define(kernel, "BLOCK_ROWS", blocks ? sizes->rows / blocks : 0);
    mr_kernel_load(kernel, "in", in);
    mr_kernel_rereads(kernel, "in", 4 + (double)sizes->width / 8);
    mr_kernel_load(kernel, "views", job->inputs[TABLE]);
    mr_kernel_widen(kernel, "views", 4);
    mr_kernel_load(kernel, "centre", job->inputs[CENTRE]);
    mr_kernel_load(kernel, "blocks", job->inputs[BLOCKS]);
    mr_kernel_load(kernel, "first_row", job->inputs[FIRST_ROW]);
    return mr_kernel_store(kernel, "out", job->types[0], out);
}

/* A launch with a GPU's thread or a CPU's lane for each element of `out`. */
static mr_kernel *kernel_over(mr_unit *unit, const mr_target *target, const char *name,
                              const char *source, mr_shape out)
{
    const int run = target->is_cpu ? CPU_LANES : 1, across = target->is_cpu ? 1 : 32;
    const int lines = target->is_cpu || target->max_threads < 128 || out.extent[1] == 1 ? 1 : 4;
    const int64_t groups = out.extent[0] * divide_up(out.extent[1], lines) *
                           divide_up(out.extent[2], (int64_t)run * across);
    mr_kernel *kernel = mr_kernel_new(unit, name, source, groups, across * lines);
    mr_kernel_include(kernel, cone_view_source);
    mr_kernel_define(kernel, "RUN", run);
    mr_kernel_define(kernel, "LINES", lines);
    return kernel;
}

static void lower_sum(mr_unit *unit, const mr_lowering *job)
{
    const mr_shape volume = as_volume(mr_value_shape(job->inputs[DATA])),
                   out = as_frames(job->shapes[0]);
    mr_value *lines =
        lay_out_lines(unit, job->target, mr_reshape(unit, job->inputs[DATA], volume), 1);
    lines = mr_reshape(unit, lines, MR_SHAPE(mr_shape_count(mr_value_shape(lines))));
    mr_kernel *kernel = kernel_over(unit, job->target, "cone_sum", cone_sum_source, out);
    mr_kernel_define(kernel, "SLICES", volume.extent[0]);
    job->outputs[0] = finish(kernel, job, lines, out);
}

static mr_value *frames_of(mr_unit *unit, const mr_lowering *job)
{
    return mr_reshape(unit, job->inputs[DATA], as_frames(mr_value_shape(job->inputs[DATA])));
}

static void lower_spread(mr_unit *unit, const mr_lowering *job)
{
    enum { PILLAR_BYTES = 128, MOST_PILLARS = 128 };
    const mr_shape out = as_volume(job->shapes[0]);
    const int64_t size = (int64_t)mr_type_size(job->types[0]);
    const int64_t room = job->target->local_bytes / MOST_PILLARS / size - 2;
    const int64_t layers = divide_up(out.extent[0], MIN(PILLAR_BYTES / size, room));
    mr_value *frames = frames_of(unit, job);
    mr_kernel *kernel = kernel_over(unit, job->target, "cone_spread", cone_spread_source,
                                    MR_SHAPE(layers, out.extent[1], out.extent[2]));
    mr_kernel_define(kernel, "DEPTH", divide_up(out.extent[0], layers));
    mr_kernel_include(kernel, cone_shadow_source);
    job->outputs[0] = finish(kernel, job, frames, out);
}

/* Room for voxels that fall over a row apart, and for a slanted view of a tile. */
static int patch_rows(int tile, int depth)
{
    return depth * 5 / 4 + MAX(tile, 32 - depth / 4);
}

static void lower_smear_by_patches(mr_unit *unit, const mr_lowering *job)
{
    enum { GPU_COLUMNS = 32, GPU_PITCH = 40, GPU_PLANS = 64 };
    const mr_target *target = job->target;
    const mr_shape out = as_volume(job->shapes[0]);
    const int size = (int)mr_type_size(job->types[0]);
    const int tile = target->is_cpu ? 32 : target->max_threads >= 256 ? 16 : 8;
    int depth = (int)CLAMP(power_of_two(out.extent[0]), target->is_cpu ? 1 : 8, 256 / size);
    while (!target->is_cpu && depth > 8 &&
           (patch_rows(tile, depth) * GPU_PITCH * 2 + GPU_PLANS * 16) * size > target->local_bytes)
        depth /= 2;
    const int64_t groups = divide_up(out.extent[0], depth) * divide_up(out.extent[1], tile) *
                           divide_up(out.extent[2], tile);
    mr_value *frames = frames_of(unit, job);
    mr_kernel *kernel = mr_kernel_new(unit, "cone_smear",
                                      target->is_cpu ? cone_smear_cpu_source : cone_smear_source,
                                      groups, target->is_cpu ? 1 : tile * tile);
    mr_kernel_include(kernel, cone_view_source);
    mr_kernel_include(kernel, cone_pixels_source);
    mr_kernel_include(kernel, cone_patch_source);
    mr_kernel_define(kernel, "TILE", tile);
    mr_kernel_define(kernel, "DEPTH", depth);
    mr_kernel_define(kernel, "RUN", MIN(depth, CPU_LANES));
    mr_kernel_define(kernel, "PATCH_ROWS", patch_rows(tile, depth));
    mr_kernel_define(kernel, "PATCH_COLUMNS", target->is_cpu ? 2 * tile : GPU_COLUMNS);
    job->outputs[0] = finish(kernel, job, frames, out);
}

static void lower_smear_directly(mr_unit *unit, const mr_lowering *job)
{
    enum { MOST_DEPTH = 8 };
    const mr_shape out = as_volume(job->shapes[0]);
    const int64_t layers = divide_up(out.extent[0], MOST_DEPTH);
    mr_value *frames = frames_of(unit, job);
    mr_kernel *kernel = kernel_over(unit, job->target, "cone_smear", cone_smear_direct_source,
                                    MR_SHAPE(layers, out.extent[1], out.extent[2]));
    mr_kernel_include(kernel, cone_pixels_source);
    mr_kernel_define(kernel, "DEPTH", divide_up(out.extent[0], layers));
    job->outputs[0] = finish(kernel, job, frames, out);
}

mr_value *cone_smear(mr_unit *unit, mr_value *projections, const beam_geometry *geometry,
                     mr_value *table)
{
    enum { LEAST_SLICES = 4 };
    /* A patch has room for voxels that are 1.36 pixels apart. */
    const bool shares_patches =
        geometry->sizes.slices >= LEAST_SLICES && pixel_at_axis(unit, geometry) * 1.3 > 1;
    return cone_task_new(unit, projections, geometry, table, false,
                         shares_patches ? lower_smear_by_patches : lower_smear_directly);
}

static void derive_sum(mr_unit *unit, const mr_backward *job)
{
    const beam_geometry geometry = {*(const beam_sizes *)job->data, job->inputs[1], job->inputs[2]};
    job->gradients[0] = cone_spread(unit, job->seed, &geometry);
}

static void derive_spread(mr_unit *unit, const mr_backward *job)
{
    const beam_geometry geometry = {*(const beam_sizes *)job->data, job->inputs[1], job->inputs[2]};
    job->gradients[0] = cone_sum(unit, job->seed, &geometry);
}

mr_value *cone_sum(mr_unit *unit, mr_value *volume, const beam_geometry *geometry)
{
    const beam_sizes *sizes = &geometry->sizes;
    mr_value *table = view_table(unit, geometry, mr_value_type(volume));
    mr_value *sums = cone_task_new(unit, volume, geometry, table, true, lower_sum);
    if (mr_value_shape(volume).rank == 2)
        sums = mr_reshape(unit, sums, MR_SHAPE(sizes->views, sizes->columns));
    return mr_derive(unit, sums, derive_sum, kept(unit, sizes, sizeof *sizes),
                     MR_VALUES(volume, geometry->vectors, geometry->centre));
}

mr_value *cone_spread(mr_unit *unit, mr_value *projections, const beam_geometry *geometry)
{
    const beam_sizes *sizes = &geometry->sizes;
    mr_value *table = view_table(unit, geometry, mr_value_type(projections)), *rays[3];
    ray_directions(unit, geometry, table, rays);
    mr_value *most = MR_EXPR(unit, "max(abs(a), max(abs(b), abs(c)))", rays[0], rays[1], rays[2]);
    mr_value *frames =
        mr_reshape(unit, projections, MR_SHAPE(sizes->views, sizes->rows, sizes->columns));
    frames = MR_EXPR(unit, "e * sqrt(a * a + b * b + c * c) / (d * d * d)", rays[0], rays[1],
                     rays[2], most, frames);
    mr_value *volume = cone_task_new(unit, frames, geometry, table, false, lower_spread);
    if (mr_value_shape(projections).rank == 2)
        volume = mr_reshape(unit, volume, MR_SHAPE(sizes->height, sizes->width));
    return mr_derive(unit, volume, derive_spread, kept(unit, sizes, sizeof *sizes),
                     MR_VALUES(projections, geometry->vectors, geometry->centre));
}
