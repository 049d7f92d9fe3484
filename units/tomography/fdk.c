/* The unit `fdk`: filtered backprojection for a source that circles the axis (Feldkamp, Davis and
 * Kress 1984).
 *
 * A ray counts by how fast the source moves across it, which is the usual cosine for a cone and the
 * cosine of the tilt for laminography. It shares its line with the ray that comes the other way: by
 * halves in a whole turn, and by Parker's weights (1982) in a short scan. */
#include "units/tomography/cone.h"
#include "units/tomography/rays.h"
#include "units/tomography/views.h"

#include <inttypes.h>
#include <math.h>

/* What the weights need to know of a view. */
typedef struct {
    double speed[3];     /* its product with a ray of length 1 is the ray's weight */
    double inwards[2];   /* from the source to the axis */
    double since, until; /* the radians to the two ends of a short scan */
    double spare;        /* its radians beyond half a turn */
    double is_whole;     /* 1 for a whole turn */
    double is_level;     /* 1 where opposite rays see nearly the same line */
    double axis;         /* where that falls, in columns from `centre` */
} view_weights;

static double gap_before(const view *order, int64_t count, int64_t place)
{
    place = place ? place : count;
    return order[place].angle - order[place - 1].angle;
}

/* Each view stands for the angles that are nearer to it than to any other. */
static void share_turn(mr_unit *unit, view_weights *weights, const double *angles, int64_t count,
                       double fan)
{
    g_autofree view *order = order_views(angles, count, 2 * G_PI);
    const double ends = gap_before(order, count, 0),
                 step = (2 * G_PI - ends) / (double)MAX(count - 1, 1);
    double widest = 0;
    for (int64_t i = 1; i < count; i++)
        widest = fmax(widest, gap_before(order, count, i));
    const bool is_whole = ends < 3.5 * widest && ends < G_PI_2 + 1e-3;
    const double outer = is_whole ? ends : step, span = 2 * G_PI - ends + outer;
    const double needed = weights->is_level > 0 ? G_PI + fan : 2 * G_PI;
    if (!is_whole && span < needed - G_PI / 36)
        mr_warn(unit,
                "the views cover %.0f degrees, but it takes %.0f to see every line through the "
                "detector",
                span * 180 / G_PI, needed * 180 / G_PI);
    else if (widest > fmax(G_PI / 18, 3 * step))
        mr_warn(unit, "the views have a gap of %.0f degrees", widest * 180 / G_PI);
    for (int64_t i = 0; i < count; i++) {
        view_weights *self = &weights[order[i].row];
        const double before = i ? gap_before(order, count, i) : outer;
        const double after = i + 1 < count ? gap_before(order, count, i + 1) : outer;
        for (int axis = 0; axis < 3; axis++)
            self->speed[axis] *= (before + after) / 2;
        self->since = order[i].angle - order[0].angle + outer / 2;
        self->until = span - self->since;
        self->spare = span - G_PI;
        self->is_whole = is_whole;
    }
}

/* Gives the source's height over its distance from the axis. */
static double weigh_view(const beam_view *seen, view_weights *self)
{
    double inwards[3], normal[3];
    for (int i = 0; i < 3; i++)
        inwards[i] = seen->ray[i] - seen->spread * seen->point[i];
    cross3(seen->across, seen->down, normal);
    cross3(seen->down, (const double[]){-inwards[1], inwards[0], 0}, self->speed);
    const double scale = sqrt(dot3(normal, normal) / dot3(seen->across, seen->across) /
                              dot3(seen->down, seen->down)) /
                         fabs(dot3(seen->ray, normal));
    for (int i = 0; i < 3; i++)
        self->speed[i] *= scale;
    self->inwards[0] = inwards[0];
    self->inwards[1] = inwards[1];
    self->is_level = fabs(inwards[2]) < 0.2 * hypot(inwards[0], inwards[1]);
    self->axis = seen->column[3];
    return inwards[2] / hypot(inwards[0], inwards[1]);
}

static double *make_weights(mr_unit *unit, const mr_array *vectors, const void *sizes)
{
    const int64_t count = vectors->shape.extent[0];
    g_autofree beam_view *views = beam_views(unit, vectors, sizes);
    if (!views)
        return NULL;
    g_autofree view_weights *weights = g_new0(view_weights, count);
    g_autofree double *angles = g_new(double, count);
    double first = 0;
    for (int64_t i = 0; i < count && !mr_failed(unit); i++) {
        const double slope = weigh_view(&views[i], &weights[i]);
        first = i ? first : slope;
        angles[i] = atan2(weights[i].inwards[1], weights[i].inwards[0]);
        const double turning[] = {-weights[i].inwards[1], weights[i].inwards[0], 0};
        if (!(fabs(slope - first) < 0.01 * (1 + first * first)))
            mr_fail(unit,
                    "the source must circle the volume's first axis, but is at another height in "
                    "view %" PRId64 " than in view 0. Use `cgls` or `sirt`",
                    i);
        else if (pow(dot3(views[i].across, turning), 2) <
                 0.5 * dot3(views[i].across, views[i].across) * dot3(turning, turning))
            mr_fail(unit,
                    "the detector's rows must lie across the axis, but do not in view %" PRId64
                    ". Swap its rows and columns, or use `cgls` or `sirt`",
                    i);
    }
    if (mr_failed(unit))
        return NULL;
    const double width =
        (double)((const beam_sizes *)sizes)->columns * sqrt(dot3(views->across, views->across));
    share_turn(unit, weights, angles, count, 2 * atan(width / 2 * views->spread));
    return (double *)g_steal_pointer(&weights);
}

#define ENTRY(field, place)                                                                        \
    table_column(unit, weights, offsetof(view_weights, field) / sizeof(double) + (place))

/* The part of its line for which each ray of the middle row counts: [views, 1, columns]. */
static mr_value *line_shares(mr_unit *unit, beam_geometry wider, int64_t margin, mr_value *table,
                             mr_value *weights)
{
    mr_value *rays[3];
    wider.sizes.rows = 1;
    ray_directions(unit, &wider, table, rays);
    mr_value *fan = MR_EXPR(unit, "2 * atan2(a * d - b * c, a * c + b * d)", ENTRY(inwards, 0),
                            ENTRY(inwards, 1), rays[0], rays[1]);
    mr_value *parker = MR_EXPR(unit,
                               "(sin(pi / 2 * min(a / max(c - d, 1e-9), 1)) * sin(pi / 2 * min(b / "
                               "max(c + d, 1e-9), 1))) ** 2",
                               ENTRY(since, 0), ENTRY(until, 0), ENTRY(spare, 0), fan);
    /* Off the orbit's plane opposite rays differ, so they are blended only where that gains much.
     */
    const int64_t columns = wider.sizes.columns - 2 * margin;
    mr_value *axis =
        MR_EXPR(unit, "a + b - c", ENTRY(axis, 0), wider.centre, mr_literal_integer(unit, margin));
    mr_value *lopsided = lopsidedness(unit, mr_reshape(unit, axis, MR_SHAPE(wider.sizes.views)),
                                      columns, extended_places(unit, columns, margin));
    mr_value *halves = MR_EXPR(unit, "(1 + a * b * (abs(c - (d - 1) / 2) > d / 16)) / 2", lopsided,
                               ENTRY(is_level, 0), axis, mr_literal(unit, (double)columns));
    return MR_EXPR(unit, "where(a > 0, b, c)", ENTRY(is_whole, 0), halves, parker);
}

/* Filtered rows are not zero beyond the detector. About an offset axis, they must reach as far on
 * its short side as the slices do. */
static int64_t margin_for(mr_unit *unit, const beam_geometry *geometry)
{
    const beam_sizes *sizes = &geometry->sizes;
    const double columns = (double)sizes->columns,
                 seen = (double)MAX(sizes->height, sizes->width) / pixel_at_axis(unit, geometry);
    return (int64_t)CLAMP(seen - columns, floor(columns / 2), columns);
}

static void define_fdk(mr_unit *unit)
{
    mr_value *in = real_input(unit, "in", 2, "[views, rows, columns]");
    if (in && !has_vectors(unit))
        mr_fail_at(unit, "angles",
                   "'angles' must be vectors, as from `orbit`. For plain angles, use `fbp`");
    beam_geometry geometry;
    if (mr_failed(unit) || !geometry_of_projections(unit, in, &geometry))
        return;
    const beam_sizes sizes = geometry.sizes;
    if (sizes.columns > LARGEST_SIDE / 4) {
        mr_fail_at(unit, "in", "a row may have at most %d columns", LARGEST_SIDE / 4);
        return;
    }
    const mr_type type = mr_value_type(in);
    mr_value *table = view_table(unit, &geometry, type), *rays[3];
    mr_value *weights = host_table(unit, make_weights, kept(unit, &sizes, sizeof sizes),
                                   geometry.vectors, type, sizeof(view_weights) / sizeof(double));
    const int64_t margin = margin_for(unit, &geometry);
    geometry.sizes.columns += 2 * margin;
    geometry.centre = MR_EXPR(unit, "a + b", geometry.centre, mr_literal_integer(unit, margin));
    ray_directions(unit, &geometry, table, rays);
    mr_value *speeds =
        MR_EXPR(unit, "abs(a * d + b * e + c * f) / sqrt(a * a + b * b + c * c)", rays[0], rays[1],
                rays[2], ENTRY(speed, 0), ENTRY(speed, 1), ENTRY(speed, 2));
    mr_value *rows = extend_rows(
        unit, mr_reshape(unit, in, MR_SHAPE(sizes.views, sizes.rows, sizes.columns)), margin);
    rows = MR_EXPR(unit, "a * b * c", rows, speeds,
                   line_shares(unit, geometry, margin, table, weights));
    rows = ramp_filter(unit, rows, MAX(power_of_two(2 * (sizes.columns + margin)), 64));
    mr_value *volume = cone_smear(unit, rows, &geometry, table);
    mr_output(unit, "out",
              mr_value_shape(in).rank == 2
                  ? mr_reshape(unit, volume, MR_SHAPE(sizes.height, sizes.width))
                  : volume);
}

const mr_unit_type fdk_unit = {
    .name = "fdk",
    .help =
        "Filtered backprojection of a cone-beam, fan-beam or laminography scan, by the method of "
        "Feldkamp, Davis and Kress. Views may be uneven. A short scan gets Parker's weights, and a "
        "whole turn about an offset axis is blended. Rows go on as in `extend_rows`.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT,
             "Projections of absorption: [views, rows, columns], or [views, columns] for a fan."},
            {"angles", MR_INPUT,
             "The vectors of each view, as from `orbit`. The source must circle the volume's first "
             "axis."},
            {"centre", MR_INPUT, "The column of the detector's point, by default columns // 2.",
             .optional = true},
            {"size", MR_INTEGERS,
             "The slices' side, or their rows and columns. By default the detector's columns.",
             .optional = true, .range = "1.." G_STRINGIFY(LARGEST_SIDE)},
            {"slices", MR_INTEGER, "The number of slices, by default the detector's rows.",
             .optional = true, .range = "1.." G_STRINGIFY(LARGEST_SIDE)},
            RAMP_WINDOW_ATTRIBUTE,
            {"out", MR_OUTPUT, "The attenuation in a voxel's length, as floats."},
            {NULL},
        },
    .define = define_fdk,
};
