/* A scan's pixel size, distance and energy: as they are given, or as its file has them. */
#include "units/tomography/scan/scan.h"

static const struct {
    const char *attribute, *unit;
    double stand_in; /* for phase retrieval, where nothing says */
} figures[FIGURES] = {{"pixel_size", "m", 1e-6}, {"distance", "m", 0.1}, {"energy", "keV", 20}};

/* In metres or keV, or 0 if the unit is not known. */
static double in_our_unit(int figure, double number, const char *name)
{
    g_autofree char *small = g_ascii_strdown(name, -1);
    const mr_axis length = axis_of(NULL, number, name);
    if (figure != ENERGY)
        return axis_micrometres(&length) / 1e6;
    return g_str_equal(small, "kev")  ? number
           : g_str_equal(small, "ev") ? number / 1e3
           : g_str_equal(small, "j")  ? number / 1.602176634e-16
                                      : 0;
}

/* A number without a unit is not guessed at: beamlines store metres, millimetres and microns. */
static double stored_figure(mr_unit *unit, const scan_files *scan, int figure)
{
    const char *dataset = scan->figures[figure], *path = scan->projections->paths->pdata[0];
    g_autoptr(file_series) series =
        dataset ? series_open(path, &(series_options){.file.dataset = dataset}, NULL) : NULL;
    if (!series || mr_shape_count(series->shape) == 0 || mr_shape_count(series->shape) > 1 << 22)
        return 0;
    g_autofree char *name = scan_unit_of(series);
    g_autofree double *numbers = name ? scan_numbers(unit, series) : NULL;
    const double number = numbers ? numbers[mr_shape_count(series->shape) / 2] : 0;
    return isfinite(number) && number > 0 ? in_our_unit(figure, number, name) : 0;
}

double scan_figure(mr_unit *unit, const scan_files *scan, int figure, bool is_needed)
{
    const char *attribute = figures[figure].attribute;
    if (mr_has(unit, attribute))
        return mr_real(unit, attribute);
    const double stored = stored_figure(unit, scan, figure);
    if (stored > 0 || !is_needed)
        return stored;
    mr_warn(unit, "the scan has no `%s` in a known unit, so phase retrieval takes %g %s: set it",
            attribute, figures[figure].stand_in, figures[figure].unit);
    return figures[figure].stand_in;
}
