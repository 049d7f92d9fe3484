/* The unit `read_scan`: from a CT scan's files to its transmissions and geometry. */
#include "units/tomography/geometry.h"
#include "units/tomography/paganin.h"
#include "units/tomography/scan/scan.h"

#include <inttypes.h>

/* The chosen rows come out as they would from the whole scan, so the rows that mending and phase
 * retrieval look at are read too. */
static mr_value *transmission_of(mr_unit *unit, const scan_files *scan)
{
    const index_range rows = read_index(unit, "rows", scan->rows);
    if (rows.count == 0)
        mr_fail_at(unit, "rows", "'%s' picks none of the detector's %" PRId64 " rows",
                   mr_text(unit, "rows"), scan->rows);
    const bool retrieves = mr_real(unit, "delta_beta") > 0;
    const int64_t margin = 1 + (retrieves ? paganin_reach(unit, scan->rows) : 0);
    if (mr_failed(unit))
        return NULL;
    const int64_t last = rows.start + (rows.count - 1) * rows.step;
    const int64_t first = MAX(MIN(rows.start, last) - margin, 0);
    const int64_t end = MIN(MAX(rows.start, last) + margin + 1, scan->rows);
    mr_value *value = scan_correct(unit, scan, first, end - first);
    if (retrieves)
        value = MR_EXPR(unit, "max(a, 1e-6)", paganin(unit, value));
    return rows.count == end - first && rows.step == 1
               ? value
               : mr_slice(unit, value, 1, rows.start - first, rows.step, rows.count);
}

static void check_detector(mr_unit *unit, const scan_files *scan)
{
    const double centre = mr_has(unit, "centre") ? mr_real(unit, "centre") : 0;
    if (MAX(scan->count, MAX(scan->rows, scan->columns)) > LARGEST_SIDE)
        mr_fail_at(unit, "path", "no side of a scan may be longer than %d, but it is %s",
                   LARGEST_SIDE, mr_shape_text(scan->projections->shape).text);
    else if (!(centre >= 0 && centre <= (double)scan->columns - 1))
        mr_fail_at(unit, "centre", "the centre %g is not among the detector's %" PRId64 " columns",
                   centre, scan->columns);
}

static void define_read_scan(mr_unit *unit)
{
    scan_files scan;
    if (!scan_open(unit, &scan))
        return;
    check_detector(unit, &scan);
    g_autofree double *angles = mr_failed(unit) ? NULL : scan_angles(unit, &scan);
    if (!angles)
        return;
    const scan_field field = scan_measure_field(unit, &scan, angles);
    g_autofree float *narrow = g_new(float, scan.count);
    for (int64_t i = 0; i < scan.count; i++)
        narrow[i] = (float)angles[i];
    mr_output(unit, "transmission", transmission_of(unit, &scan));
    mr_output(unit, "angles", mr_constant(unit, &(mr_array){MR_F32, MR_SHAPE(scan.count), narrow}));
    mr_output(unit, "size", mr_literal_integer(unit, field.size));
    mr_output(unit, "beyond", mr_literal_integer(unit, field.is_cut ? scan.columns / 2 : 0));
}

const mr_unit_type read_scan_unit = {
    .name = "read_scan",
    .help = "Reads a CT scan from Data Exchange, NXtomo or TIFF files, and corrects it. It divides "
            "by the flat frames, mends dead and hot pixels, and can retrieve the phase. A few rows "
            "of a few projections are read when the workflow loads, to check the flats and to find "
            "the size of the slices.",
    .attributes =
        (const mr_attribute[]){
            {"path", MR_TEXT, "The HDF5 file, or a file, folder or glob of the projections."},
            {"format", MR_CHOICE,
             "The layout. `tiff` is any stack of frames that `read` takes without settings.",
             .fallback = "auto", .choices = "auto exchange nexus tiff"},
            {"irregular", MR_FLAG, "As for `read`.", .fallback = "false"},
            {"entry", MR_TEXT, "The NXtomo group, where a NeXus file has several.",
             .optional = true},
            {"flats", MR_TEXT,
             "A file, folder or glob of flat frames, in place of the scan's own. `none` takes the "
             "projections as transmissions.",
             .optional = true},
            {"darks", MR_TEXT, "The same for dark frames, which a scan need not have.",
             .optional = true},
            {"span", MR_REAL, "The degrees that even steps cover, in place of stored angles.",
             .optional = true, .choices = "auto"},
            {"endpoint", MR_FLAG, "Whether the last of the even steps is at the span's very end.",
             .fallback = "false"},
            {"angle_unit", MR_CHOICE,
             "The stored angles' unit, in place of their attribute `units`.", .fallback = "auto",
             .choices = "auto degrees radians"},
            {"rows", MR_TEXT, "The detector rows, as one index of `slice`.", .fallback = "\":\""},
            {"centre", MR_REAL, "The column on which the rotation axis falls, for `size`.",
             .optional = true, .choices = "auto"},
            {"outliers", MR_REAL,
             "A lone pixel whose transmission is this far above its neighbours' is replaced. 0 "
             "replaces none.",
             .fallback = "0.5", .range = "0.."},
            {"delta_beta", MR_REAL, "As for `paganin`. 0 leaves phase retrieval out.",
             .fallback = "0", .range = "0.."},
            {"pixel_size", MR_REAL, "As for `paganin`.", .fallback = "1e-6", .range = "0.."},
            {"distance", MR_REAL, "As for `paganin`.", .fallback = "0.1", .range = "0.."},
            {"energy", MR_REAL, "As for `paganin`.", .fallback = "20", .range = "0.."},
            {"transmission", MR_OUTPUT,
             "[angles, rows, columns] as `f32`, always finite and above zero."},
            {"angles", MR_OUTPUT, "Each projection's angle in radians."},
            {"size", MR_OUTPUT,
             "The side of the slices: the columns, or more for a whole turn about an offset axis."},
            {"beyond", MR_OUTPUT,
             "A margin for `extend_rows`: half the columns if the sample goes on beyond the "
             "slices, and else 0."},
            {NULL},
        },
    .define = define_read_scan,
};
