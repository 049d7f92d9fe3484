/* The unit `read_scan`: from a CT scan's files to its transmissions and geometry. */
#include "units/tomography/geometry.h"
#include "units/tomography/paganin.h"
#include "units/tomography/scan/scan.h"

#include <inttypes.h>

/* The binned rows that hold the chosen ones. Bins start at row 0, whichever are chosen. */
static index_range chosen_rows(mr_unit *unit, const scan_files *scan, int64_t bin)
{
    const index_range rows = read_index(unit, "rows", scan->rows);
    if (rows.count == 0)
        mr_fail_at(unit, "rows", "'%s' picks none of the detector's %" PRId64 " rows",
                   mr_text(unit, "rows"), scan->rows);
    if (mr_failed(unit))
        return rows;
    const int64_t most = scan->rows / bin - 1, start = MIN(rows.start / bin, most);
    const int64_t last = MIN((rows.start + (rows.count - 1) * rows.step) / bin, most);
    const int64_t step = rows.step / bin ? rows.step / bin : rows.step > 0 ? 1 : -1;
    return (index_range){start, step, (last - start) / step + 1};
}

/* Paganin's, in binned pixels. */
static double decay_of(mr_unit *unit, const scan_files *scan, int64_t bin)
{
    double figures[FIGURES];
    for (int figure = 0; figure < FIGURES; figure++)
        figures[figure] = scan_figure(unit, scan, figure, true);
    return paganin_decay(unit, figures[PIXEL_SIZE] * (double)bin, figures[DISTANCE],
                         figures[ENERGY]);
}

/* The binned rows from `first` up to `end`. Mending looks one row further. */
static mr_value *binned_rows(mr_unit *unit, const scan_files *scan, int64_t first, int64_t end,
                             int64_t bin)
{
    const int64_t top = MAX(first * bin - 1, 0), bottom = MIN(end * bin + 1, scan->rows);
    mr_value *value = scan_correct(unit, scan, top, bottom - top);
    if (bottom - top > (end - first) * bin)
        value = mr_slice(unit, value, 1, first * bin - top, 1, (end - first) * bin);
    return bin == 1 ? value : MR_EXPR(unit, "bin(a, [b, b])", value, mr_literal_integer(unit, bin));
}

/* The chosen rows come out as they would from the whole scan, so the rows that turning and phase
 * retrieval look at are read too. */
static mr_value *transmission_of(mr_unit *unit, const scan_files *scan, index_range rows,
                                 scan_axis axis)
{
    const int64_t bin = mr_integer(unit, "bin"), all = scan->rows / bin;
    const bool retrieves = mr_real(unit, "delta_beta") > 0;
    const double decay = retrieves ? decay_of(unit, scan, bin) : 0;
    if (mr_failed(unit))
        return NULL;
    axis.column = (axis.column + 0.5) / (double)bin - 0.5;
    const int64_t margin = upright_reach(axis, all, scan->columns / bin) +
                           (retrieves ? 1 + paganin_reach(decay, all) : 0);
    const int64_t last = rows.start + (rows.count - 1) * rows.step;
    const int64_t first = MAX(MIN(rows.start, last) - margin, 0);
    const int64_t end = MIN(MAX(rows.start, last) + margin + 1, all);
    mr_value *value = binned_rows(unit, scan, first, end, bin);
    if (retrieves)
        value = MR_EXPR(unit, "max(a, 1e-6)", paganin(unit, value, decay));
    value = scan_upright(unit, value, axis, first, all);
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
    else if (mr_integer(unit, "bin") > MIN(scan->rows, scan->columns))
        mr_fail_at(unit, "bin", "the bins are larger than the projections, which are %s",
                   mr_shape_text(scan->projections->shape).text);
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
    const int64_t bin = mr_integer(unit, "bin");
    const index_range rows = chosen_rows(unit, &scan, bin);
    const scan_axis axis = scan_find_axis(unit, &scan, angles);
    const double pixel = scan_figure(unit, &scan, PIXEL_SIZE, false) * (double)bin;
    mr_value *transmission = transmission_of(unit, &scan, rows, axis);
    if (transmission && pixel > 0) {
        /* Rounding drops what the change of units added to a stored figure. */
        const double microns = round(pixel * 1e15) / 1e9;
        mr_name_axis(unit, transmission, 1, (mr_axis){"z", "um", microns * (double)ABS(rows.step)});
        mr_name_axis(unit, transmission, 2, (mr_axis){"x", "um", microns});
    }
    mr_output(unit, "transmission", transmission);
    mr_output(unit, "lean", mr_literal(unit, axis.tilt * 180 / G_PI));
    mr_output(unit, "pixel", mr_literal(unit, pixel));
    mr_output(unit, "angles", mr_constant(unit, &(mr_array){MR_F32, MR_SHAPE(scan.count), narrow}));
    mr_output(unit, "size", mr_literal_integer(unit, field.size / bin));
    mr_output(unit, "beyond", mr_literal_integer(unit, field.is_cut ? scan.columns / bin / 2 : 0));
}

const mr_unit_type read_scan_unit = {
    .name = "read_scan",
    .help = "Reads a CT scan from Data Exchange, NXtomo or TIFF files, and corrects it. It divides "
            "by the flat frames, mends dead and hot pixels, and can bin, retrieve the phase and "
            "put the axis upright. A few rows "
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
            {"pixel_size", MR_REAL, "As for `paganin`. By default the file's.", .optional = true,
             .choices = "auto", .range = "0.."},
            {"distance", MR_REAL, "Likewise.", .optional = true, .choices = "auto", .range = "0.."},
            {"energy", MR_REAL, "Likewise.", .optional = true, .choices = "auto", .range = "0.."},
            {"tilt", MR_TEXT,
             "The degrees by which the axis leans, above zero if its column grows with the row. "
             "The projections are turned to put it upright. `auto` finds it.",
             .fallback = "0"},
            {"bin", MR_INTEGER,
             "Averages squares of this many pixels a side. The other settings still count the "
             "detector's own.",
             .fallback = "1", .range = "1.."},
            {"flats_after", MR_TEXT,
             "Flat frames from after the scan: their files, or `half` for the second half of the "
             "flats. `none` averages all flats, even if the file says when they were taken.",
             .optional = true},
            {"cone", MR_FLAG,
             "Whether the beam is a cone, or meets the axis at a slant. The tilt is then found "
             "only in a whole turn.",
             .fallback = "false"},
            {"transmission", MR_OUTPUT,
             "[angles, rows, columns] as `f32`, always finite and above zero."},
            {"angles", MR_OUTPUT, "Each projection's angle in radians."},
            {"size", MR_OUTPUT,
             "The side of the slices: the columns, or more for a whole turn about an offset axis."},
            {"beyond", MR_OUTPUT,
             "A margin for `extend_rows`: half the columns if the sample goes on beyond the "
             "slices, and else 0."},
            {"lean", MR_OUTPUT, "The tilt in degrees, as it was given or found."},
            {"pixel", MR_OUTPUT, "A binned pixel's side in metres, or 0 if that is not known."},
            {NULL},
        },
    .define = define_read_scan,
};
