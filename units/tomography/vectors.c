/* Checks a geometry that is given as vectors, and turns it into the table that kernels read. */
#include "units/tomography/vectors.h"

#include <inttypes.h>
#include <math.h>

bool has_vectors(mr_unit *unit)
{
    mr_value *angles = mr_input(unit, "angles");
    return angles && mr_value_shape(angles).rank == 2;
}

static int64_t integer_or(mr_unit *unit, const char *attribute, int64_t otherwise)
{
    return mr_has(unit, attribute) ? mr_integer(unit, attribute) : otherwise;
}

void slice_sides(mr_unit *unit, int64_t side, int64_t *height, int64_t *width)
{
    const int count = mr_has(unit, "size") ? mr_count(unit, "size") : -1;
    if (count == 0 || count > 2)
        mr_fail_at(unit, "size", "'size' must be one number, or the slices' rows and columns");
    *height = count > 0 ? mr_integer_at(unit, "size", 0) : side;
    *width = count > 0 ? mr_integer_at(unit, "size", count - 1) : side;
}

static bool read_geometry(mr_unit *unit, mr_shape in, beam_geometry *self)
{
    const beam_sizes *sizes = &self->sizes;
    self->vectors = real_input(unit, "angles", 2, "");
    self->centre = centre_input(unit, sizes->columns);
    if (mr_failed(unit))
        return false;
    const mr_shape vectors = mr_value_shape(self->vectors);
    const int64_t longest =
        MAX(MAX(MAX(sizes->slices, sizes->height), MAX(sizes->width, sizes->views)),
            MAX(sizes->rows, sizes->columns));
    if (vectors.extent[1] != IS_POINT && vectors.extent[1] != VECTOR_COLUMNS)
        mr_fail_at(unit, "angles",
                   "'angles' must have one axis, or be vectors of shape [views, 12] or [views, "
                   "13], but has the shape %s",
                   mr_shape_text(vectors).text);
    else if (in.rank > 3 || mr_shape_count(in) == 0)
        mr_fail_at(
            unit, "in",
            "with vectors, 'in' must have two or three axes and not be empty, but has the shape %s",
            mr_shape_text(in).text);
    else if (vectors.extent[0] == 0)
        mr_fail_at(unit, "angles", "there are no views");
    else if (vectors.extent[0] != sizes->views)
        mr_fail_at(unit, "angles",
                   "there are vectors for %" PRId64
                   " views, but the projections, [views, rows, columns], have %" PRId64,
                   vectors.extent[0], sizes->views);
    else if (mr_shape_count(mr_value_shape(self->centre)) != 1)
        mr_fail_at(unit, "centre", "with vectors, 'centre' must be one number");
    else if (longest > LARGEST_SIDE)
        mr_fail(
            unit,
            "no side of a volume or of its projections may be longer than %d, but one is %" PRId64,
            LARGEST_SIDE, longest);
    self->centre = mr_reshape(unit, self->centre, MR_SCALAR);
    return !mr_failed(unit);
}

bool geometry_of_volume(mr_unit *unit, mr_value *volume, beam_geometry *geometry)
{
    const mr_shape in = mr_value_shape(volume);
    const int64_t slices = in.rank > 2 ? in.extent[0] : 1, width = in.extent[in.rank - 1];
    geometry->sizes = (beam_sizes){slices,
                                   in.extent[in.rank - 2],
                                   width,
                                   mr_value_shape(mr_input(unit, "angles")).extent[0],
                                   in.rank > 2 ? integer_or(unit, "rows", slices) : 1,
                                   integer_or(unit, "size", width)};
    return read_geometry(unit, in, geometry);
}

bool geometry_of_projections(mr_unit *unit, mr_value *projections, beam_geometry *geometry)
{
    const mr_shape in = mr_value_shape(projections);
    beam_sizes *sizes = &geometry->sizes;
    *sizes = (beam_sizes){.views = in.extent[0],
                          .rows = in.rank > 2 ? in.extent[1] : 1,
                          .columns = in.extent[in.rank - 1]};
    sizes->slices = in.rank > 2 ? integer_or(unit, "slices", sizes->rows) : 1;
    slice_sides(unit, sizes->columns, &sizes->height, &sizes->width);
    return read_geometry(unit, in, geometry);
}

static double length_of(const double *vector)
{
    return sqrt(dot3(vector, vector));
}

/* Rays count out to one voxel beyond the outermost. */
static double bound(const beam_sizes *sizes, int axis, bool upper)
{
    const int64_t extent = (const int64_t[]){sizes->width, sizes->height, sizes->slices}[axis];
    const int64_t middle = extent / 2;
    return (double)(upper ? extent - middle : -middle - 1);
}

static bool holds(const beam_sizes *sizes, const double *point)
{
    for (int i = 0; i < 3; i++)
        if (point[i] < bound(sizes, i, false) || point[i] > bound(sizes, i, true))
            return false;
    return true;
}

static void invert(beam_view *self)
{
    cross3(self->down, self->ray, self->column);
    cross3(self->ray, self->across, self->row);
    cross3(self->across, self->down, self->depth);
    const double volume = dot3(self->depth, self->ray);
    for (int i = 0; i < 3; i++) {
        self->column[i] /= volume;
        self->row[i] /= volume;
        self->depth[i] *= self->spread / volume;
    }
    self->column[3] = -dot3(self->column, self->point);
    self->row[3] = -dot3(self->row, self->point);
    self->depth[3] = 1;
}

/* Gives what is wrong, or NULL. */
static const char *make_view(const double *given, const beam_sizes *sizes, beam_view *self)
{
    const double *source = given + SOURCE, *detector = given + DETECTOR;
    const bool is_point = given[IS_POINT] == 1;
    double normal[3], ray[3];
    for (int i = 0; i < VECTOR_COLUMNS; i++)
        if (!(fabs(given[i]) < 1e30))
            return "a vector is not finite";
    if (!is_point && given[IS_POINT] != 0)
        return "the last number must be 1 for a point source or 0 for a parallel beam";
    cross3(given + NEXT_COLUMN, given + NEXT_ROW, normal);
    if (length_of(normal) <= 1e-6 * length_of(given + NEXT_COLUMN) * length_of(given + NEXT_ROW))
        return "the detector has no area, since its rows and columns are parallel or have no "
               "length";
    if (is_point && holds(sizes, source))
        return "the source is inside the volume";
    for (int i = 0; i < 3; i++)
        ray[i] = is_point ? detector[i] - source[i] : source[i];
    const double facing = dot3(ray, normal), length = length_of(ray);
    if (fabs(facing) <= 1e-6 * length * length_of(normal))
        return is_point ? "the source is in the plane of the detector"
                        : "the rays have no direction, or run along the detector";
    const double back = dot3(detector, normal) / facing, scale = is_point ? 1 - back : 1;
    if (scale <= 0)
        return "the volume is behind the source, which faces the detector";
    for (int i = 0; i < 3; i++) {
        self->point[i] = detector[i] - back * ray[i];
        self->across[i] = scale * given[NEXT_COLUMN + i];
        self->down[i] = scale * given[NEXT_ROW + i];
        self->ray[i] = ray[i] / length;
    }
    self->spread = is_point ? 1 / (scale * length) : 0;
    invert(self);
    double nearest = 1;
    for (int i = 0; i < 3; i++)
        nearest += self->depth[i] * bound(sizes, i, self->depth[i] < 0);
    return nearest < 1e-3 ? "a corner of the volume reaches behind the source" : NULL;
}

beam_view *beam_views(mr_unit *unit, const mr_array *vectors, const beam_sizes *sizes)
{
    const int64_t count = vectors->shape.extent[0], columns = vectors->shape.extent[1];
    g_autofree beam_view *views = g_new0(beam_view, count);
    for (int64_t number = 0; number < count; number++) {
        double given[VECTOR_COLUMNS] = {[IS_POINT] = 1};
        for (int i = 0; i < columns; i++)
            given[i] = mr_array_real(vectors, number * columns + i);
        const char *fault = make_view(given, sizes, &views[number]);
        if (fault) {
            mr_fail(unit,
                    "in view %" PRId64 ", %s. The volume is %s voxels, and the %s is (%g, %g, %g) "
                    "in voxels from its middle",
                    number, fault,
                    mr_shape_text(MR_SHAPE(sizes->slices, sizes->height, sizes->width)).text,
                    given[IS_POINT] == 0 ? "beam" : "source", given[0], given[1], given[2]);
            return NULL;
        }
    }
    return g_steal_pointer(&views);
}

typedef struct {
    table_maker *make;
    const void *data;
} table_recipe;

static void fill_table(mr_unit *unit, const mr_call *call)
{
    const table_recipe *recipe = call->data;
    const mr_array *table = call->outputs;
    g_autofree double *numbers = recipe->make(unit, call->inputs, recipe->data);
    for (int64_t i = 0, count = numbers ? mr_shape_count(table->shape) : 0; i < count; i++) {
        if (table->type == MR_F64)
            ((double *)table->data)[i] = numbers[i];
        else
            ((float *)table->data)[i] = (float)numbers[i];
    }
}

mr_value *host_table(mr_unit *unit, table_maker *make, const void *data, mr_value *input,
                     mr_type type, int64_t columns)
{
    static const mr_host_functions functions = {sizeof functions, .run = fill_table};
    if (mr_failed(unit))
        return NULL;
    table_recipe recipe = {make, data};
    mr_array table = {type, MR_SHAPE(mr_value_shape(input).extent[0], columns)};
    const mr_array *known = mr_value_known(input);
    if (!known) {
        mr_task *task = mr_host_task(unit, &functions, kept(unit, &recipe, sizeof recipe));
        mr_task_input(task, input);
        return mr_task_output(task, type, table.shape);
    }
    g_autofree void *numbers = g_malloc0(mr_array_bytes(&table));
    table.data = numbers;
    fill_table(unit, &(mr_call){&recipe, known, &table});
    return mr_constant(unit, &table);
}

mr_value *table_column(mr_unit *unit, mr_value *table, size_t column)
{
    if (mr_failed(unit))
        return NULL;
    const mr_place places[] = {{.axis = 0, .step = 1}, {.start = (int64_t)column}};
    return mr_view(unit, table, MR_SHAPE(mr_value_shape(table).extent[0], 1, 1), places);
}

static double *make_views(mr_unit *unit, const mr_array *vectors, const void *sizes)
{
    return (double *)beam_views(unit, vectors, sizes);
}

mr_value *view_table(mr_unit *unit, const beam_geometry *geometry, mr_type type)
{
    return host_table(unit, make_views, kept(unit, &geometry->sizes, sizeof(beam_sizes)),
                      geometry->vectors, type, VIEW_ENTRIES);
}

#define ENTRY(field, place)                                                                        \
    table_column(unit, table, offsetof(beam_view, field) / sizeof(double) + (place))

void ray_directions(mr_unit *unit, const beam_geometry *geometry, mr_value *table,
                    mr_value *rays[3])
{
    const beam_sizes *sizes = &geometry->sizes;
    const mr_type type = mr_value_type(table);
    const mr_shape shape = MR_SHAPE(1, sizes->rows, sizes->columns);
    mr_value *centre = mr_cast(unit, geometry->centre, type);
    mr_value *v = MR_EXPR(unit, "a - b", mr_coordinate(unit, shape, 1),
                          mr_literal_integer(unit, sizes->rows / 2));
    /* One formula each, since a table of every broadcast term would take a kernel of its own. */
    for (int i = 0; i < 3; i++)
        rays[i] = mr_formula(unit, type, "return a + b * (c * ((int)d - e) + f * (int)g);", NULL,
                             MR_VALUES(ENTRY(ray, i), ENTRY(spread, 0), ENTRY(across, i),
                                       mr_coordinate(unit, shape, 2), centre, ENTRY(down, i), v));
}

double pixel_at_axis(mr_unit *unit, const beam_geometry *geometry)
{
    const mr_array *known = mr_failed(unit) ? NULL : mr_value_known(geometry->vectors);
    g_autofree beam_view *views = known ? beam_views(unit, known, &geometry->sizes) : NULL;
    return views ? sqrt(dot3(views->across, views->across)) : 1;
}
