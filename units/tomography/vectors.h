/* Any geometry, as vectors for each view: docs/geometry.md. Lengths are in voxels, and x, y and z
 * run along the volume's axes from the last to the first, from the voxel at extent // 2. */
#pragma once

#include "units/tomography/geometry.h"

/* A row of vectors. Without the last column, the source is a point. */
enum { SOURCE = 0, DETECTOR = 3, NEXT_COLUMN = 6, NEXT_ROW = 9, IS_POINT = 12, VECTOR_COLUMNS };

/* A view as kernels take it, with the detector moved along the rays until it meets the origin. The
 * pixel that is u columns from `centre` and v rows from rows // 2 is then at point + u across +
 * v down, and its ray has the direction ray + spread (u across + v down). */
typedef struct {
    double point[3], across[3], down[3], ray[3];
    double spread; /* 1 over the distance from the source to `point`, or 0 */
    double unused[3];
    /* Linear forms of x, y, z and 1. A voxel falls on u = column / depth and v = row / depth. */
    double column[4], row[4], depth[4];
} beam_view;
enum { VIEW_ENTRIES = sizeof(beam_view) / sizeof(double) };

/* The extents of the two arrays. */
typedef struct {
    int64_t slices, height, width;
    int64_t views, rows, columns;
} beam_sizes;

typedef struct {
    beam_sizes sizes;
    mr_value *vectors, *centre;
} beam_geometry;

/* Whether the input `angles` holds vectors. */
bool has_vectors(mr_unit *unit);

/* The inputs `angles` and `centre` of a unit whose `in` is a volume, with the settings `rows` and
 * `size`; or whose `in` is projections, with `slices` and `size`. False if the unit has failed. */
bool geometry_of_volume(mr_unit *unit, mr_value *volume, beam_geometry *geometry);
bool geometry_of_projections(mr_unit *unit, mr_value *projections, beam_geometry *geometry);

/* The slices' rows and columns from the setting `size`, by default `side` for both. */
void slice_sides(mr_unit *unit, int64_t side, int64_t *height, int64_t *width);

/* The views, to be freed. Fails with the cause, and gives NULL, if the geometry cannot be. */
beam_view *beam_views(mr_unit *unit, const mr_array *vectors, const beam_sizes *sizes);

/* A pixel's width in voxels, where the first view's rays pass the origin. 1 if the vectors are not
 * known yet. */
double pixel_at_axis(mr_unit *unit, const beam_geometry *geometry);

/* [rows of `input`, columns] as f32 or f64, from a function that gives numbers to be freed, or
 * fails. It is a constant if `input` is known when the workflow loads. `data` must last. */
typedef double *table_maker(mr_unit *unit, const mr_array *input, const void *data);
mr_value *host_table(mr_unit *unit, table_maker *make, const void *data, mr_value *input,
                     mr_type type, int64_t columns);

/* One column of such a table, as [views, 1, 1]. */
mr_value *table_column(mr_unit *unit, mr_value *table, size_t column);

/* The views as such a table. */
mr_value *view_table(mr_unit *unit, const beam_geometry *geometry, mr_type type);

/* The x, y and z of the rays' directions, which broadcast to [views, rows, columns]. */
void ray_directions(mr_unit *unit, const beam_geometry *geometry, mr_value *table,
                    mr_value *rays[3]);

static inline double dot3(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void cross3(const double *a, const double *b, double *product)
{
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}
