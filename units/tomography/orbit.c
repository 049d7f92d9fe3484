/* The unit `orbit`: the vectors of a scan that turns about one axis. */
#include "units/tomography/vectors.h"

#include <math.h>

/* Lengths are in voxels. */
typedef struct {
    double source, detector, pixel;
    double tilt, roll, offset[2], sense;
} orbit;

static void place_view(const orbit *self, double angle, double *vectors)
{
    const double c = cos(angle), s = sin(angle), level = cos(self->tilt), rise = sin(self->tilt);
    const double beam[] = {level * s, level * c, rise};
    const double across[] = {c, -s, 0}, down[] = {-rise * s, -rise * c, level};
    for (int i = 0; i < 3; i++) {
        const double column =
            self->pixel * (cos(self->roll) * across[i] + sin(self->roll) * down[i]);
        const double row = self->pixel * (cos(self->roll) * down[i] - sin(self->roll) * across[i]);
        vectors[SOURCE + i] = self->source > 0 ? -self->source * beam[i] : beam[i];
        vectors[DETECTOR + i] =
            self->detector * beam[i] - self->offset[0] * row - self->offset[1] * column;
        vectors[NEXT_COLUMN + i] = column;
        vectors[NEXT_ROW + i] = row;
    }
    vectors[IS_POINT] = self->source > 0;
}

static double *make_vectors(mr_unit *unit, const mr_array *given, const void *data)
{
    const orbit *self = data;
    g_autofree double *angles = finite_angles(unit, given);
    if (!angles)
        return NULL;
    double *vectors = g_new(double, given->shape.extent[0] * VECTOR_COLUMNS);
    for (int64_t i = 0; i < given->shape.extent[0]; i++)
        place_view(self, self->sense * angles[i], vectors + i * VECTOR_COLUMNS);
    return vectors;
}

static double length_or(mr_unit *unit, const char *attribute, double otherwise)
{
    if (!mr_has(unit, attribute))
        return otherwise;
    const double length = mr_real(unit, attribute);
    if (!(length > 0 && isfinite(length)))
        mr_fail_at(unit, attribute, "'%s' must be finite and above zero, but is %g", attribute,
                   length);
    return length;
}

static void define_orbit(mr_unit *unit)
{
    mr_value *angles = angles_input(unit, -1);
    const double source = length_or(unit, "source_distance", 0),
                 pixel = length_or(unit, "pixel_size", 1);
    const double detector = mr_real(unit, "detector_distance"), tilt = mr_real(unit, "tilt");
    const double voxel =
        length_or(unit, "voxel_size", source > 0 ? pixel * source / (source + detector) : pixel);
    if (!(detector >= 0 && isfinite(detector)))
        mr_fail_at(unit, "detector_distance",
                   "'detector_distance' is %g, but the detector must be at the axis or beyond it",
                   detector);
    if (!(fabs(tilt) < G_PI_2 - 1e-6))
        mr_fail_at(unit, "tilt",
                   "'tilt' is %g radians, or %g degrees, but must be less than a right angle, "
                   "where the beam runs along the axis",
                   tilt, tilt * 180 / G_PI);
    if (mr_count(unit, "offset") != 2)
        mr_fail_at(unit, "offset", "'offset' must be two numbers: rows and columns");
    if (mr_failed(unit))
        return;
    const orbit self = {
        .source = source / voxel,
        .detector = detector / voxel,
        .pixel = pixel / voxel,
        .tilt = tilt,
        .roll = mr_real(unit, "roll"),
        .offset = {mr_real_at(unit, "offset", 0), mr_real_at(unit, "offset", 1)},
        .sense = mr_flag(unit, "reverse") ? -1 : 1,
    };
    mr_output(unit, "out",
              host_table(unit, make_vectors, kept(unit, &self, sizeof self), angles, MR_F64,
                         VECTOR_COLUMNS));
    mr_output(unit, "voxel", mr_literal(unit, voxel));
}

const mr_unit_type orbit_unit = {
    .name = "orbit",
    .help =
        "The vectors of a scan that turns about one axis, for `project`, `fdk` and the iterative "
        "methods. The beam is a cone, a fan or parallel, and a tilt makes it laminography. "
        "Lengths are in any one unit.",
    .attributes =
        (const mr_attribute[]){
            {"angles", MR_INPUT, "Each view's angle in radians."},
            {"source_distance", MR_REAL,
             "From the source to the axis. Left out, the beam is parallel.", .optional = true,
             .choices = "parallel"},
            {"detector_distance", MR_REAL, "From the axis on to the detector.", .fallback = "0"},
            {"pixel_size", MR_REAL, "The side of a detector's pixel.", .fallback = "1"},
            {"voxel_size", MR_REAL,
             "The side of a voxel, by default what a pixel sees at the axis.", .optional = true,
             .choices = "auto"},
            {"tilt", MR_REAL,
             "The radians by which the beam leaves the slices' plane, towards later slices.",
             .fallback = "0"},
            {"roll", MR_REAL,
             "The radians by which the detector is turned in its plane. The axis then leans "
             "towards later columns in later rows.",
             .fallback = "0"},
            {"offset", MR_REALS,
             "The rows and columns from the detector's point to where the central ray meets it.",
             .fallback = "[0, 0]"},
            {"reverse", MR_FLAG,
             "Whether the sample's side that faces the source moves towards earlier columns as the "
             "angle grows.",
             .fallback = "false"},
            {"out", MR_OUTPUT, "The vectors as `f64`: [views, 13], in voxels."},
            {"voxel", MR_OUTPUT, "The side of a voxel."},
            {NULL},
        },
    .define = define_orbit,
};
