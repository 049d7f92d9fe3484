/* The unit `project_adjoint`: the transpose of `project`. */
#include "units/tomography/cone.h"
#include "units/tomography/rays.h"

static void define_project_adjoint(mr_unit *unit)
{
    mr_value *in = real_input(unit, "in", 2, "[..., angles, columns]");
    if (!in)
        return;
    if (has_vectors(unit)) {
        beam_geometry geometry;
        if (geometry_of_projections(unit, in, &geometry))
            mr_output(unit, "out", cone_spread(unit, in, &geometry));
        return;
    }
    const mr_shape shape = mr_value_shape(in);
    const int64_t bins = shape.extent[shape.rank - 1];
    int64_t height = 0, width = 0;
    slice_sides(unit, bins, &height, &width);
    mr_value *angles = angles_input(unit, shape.extent[shape.rank - 2]);
    mr_output(
        unit, "out",
        spread_rays(unit, FOOTPRINT_JOSEPH, in, angles, centre_input(unit, bins), height, width));
}

const mr_unit_type project_adjoint_unit = {
    .name = "project_adjoint",
    .help = "The exact adjoint of `project`, for iterative methods. Each ray is spread over the "
            "voxels that it crosses, by the weights with which it sums them.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT,
             "Sinograms, [..., angles, columns]. With vectors, [views, rows, columns] or [views, "
             "columns]."},
            {"angles", MR_INPUT, "As for `project`: angles, or vectors."},
            {"centre", MR_INPUT, "As for `project`.", .optional = true},
            {"size", MR_INTEGERS,
             "The slices' side, or their rows and columns. By default the detector's columns.",
             .optional = true, .range = "1.." G_STRINGIFY(LARGEST_SIDE)},
            {"slices", MR_INTEGER,
             "Only used with vectors: the number of slices, by default the detector's rows.",
             .optional = true, .range = "1.." G_STRINGIFY(LARGEST_SIDE)},
            {"out", MR_OUTPUT, "The slices as floats."},
            {NULL},
        },
    .define = define_project_adjoint,
};
