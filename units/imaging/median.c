/* Median filters: median and remove_outliers. */
#include "kernels/median.h"

#include "units/imaging/network.h"
#include "units/imaging/window.h"

/* The power of two `start`, halved until it is at most `count`. */
static int halved_to_fit(int start, int count)
{
    return (int)MIN(start, power_of_two(count + 1) / 2);
}

static mr_kernel *network_kernel(mr_unit *unit, const mr_lowering *job, window_tiling *tiling)
{
    const int taps = (int)mr_shape_count(tiling->window.size);
    const bool in_runs = !tiling->is_in_registers;
    /* The patch of a GPU's thread must fit its registers. */
    const int most_rows = in_runs || (taps <= 25 && tiling->depth == 1) ? 4 : taps <= 64 ? 2 : 1;
    tiling->rows = halved_to_fit(most_rows, tiling->rows);
    tiling->span = tiling->width;
    if (!in_runs && tiling->depth * tiling->height > 16)
        tiling->columns = MIN(tiling->columns, tiling->depth * tiling->height > 32 ? 1 : 2);
    const int rows = halved_to_fit(in_runs ? MIN(tiling->rows, 2) : tiling->rows, tiling->height);
    const int columns = in_runs ? 1 : halved_to_fit(tiling->columns, tiling->width);
    g_autofree char *text =
        median_network(tiling->depth, tiling->height, tiling->width, rows, columns);
    mr_kernel *kernel = window_kernel(unit, job, tiling, "median", median_source);
    mr_kernel_define(kernel, "NETWORK_ROWS", rows);
    mr_kernel_define(kernel, "NETWORK_COLUMNS", columns);
    mr_kernel_define_text(kernel, "NETWORK", mr_format(unit, "%s", text));
    return kernel;
}

static mr_kernel *search_kernel(mr_unit *unit, const mr_lowering *job, const window_tiling *tiling)
{
    mr_kernel *kernel = window_kernel(unit, job, tiling, "median", median_source);
    mr_kernel_define_text(kernel, "total_type", "i32");
    mr_kernel_define_text(kernel, "START", "0");
    mr_kernel_define_text(kernel, "TAKE", "total + (x < with)");
    mr_kernel_rereads(kernel, "in", (double)mr_shape_count(tiling->window.size));
    return kernel;
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const window *self = job->data;
    const mr_type type = mr_value_type(job->inputs[0]);
    window_tiling tiling = window_tile(self, job);
    mr_kernel *kernel = mr_shape_count(self->size) <= NETWORK_MAX_TAPS
                            ? network_kernel(unit, job, &tiling)
                            : search_kernel(unit, job, &tiling);
    const bool widened = tiling.is_in_registers && mr_type_size(type) < 4;
    mr_kernel_define_text(kernel, "element_type", widened ? "u32" : "key_type");
    mr_kernel_define_text(kernel, "TO_ELEMENT", "to_key");
    mr_kernel_define_text(kernel, "FROM_ELEMENT", "from_key");
    include_keys(kernel, type);
    window_finish(kernel, job, &tiling);
}

mr_value *median_of(mr_unit *unit, mr_value *in, const window *self)
{
    return window_filter(unit, in, self, NULL, lower);
}

static void define_median(mr_unit *unit)
{
    mr_value *in = ordered_input(unit);
    window self;
    if (window_read(unit, in, &self))
        mr_output(unit, "out", median_of(unit, in, &self));
}

const mr_unit_type median_unit = {
    .name = "median",
    .help = "The median of each element's neighbourhood. As scipy.ndimage.median_filter: of an "
            "even count, the upper of the two middle values. NaN counts as larger than any number. "
            "Windows of up to 128 elements are much faster than larger ones.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to filter."},
            {"size", MR_INTEGERS, WINDOW_SIZE_HELP, .range = "1.."},
            WINDOW_MODE_ATTRIBUTE,
            {"out", MR_OUTPUT, "The input's shape and type."},
            {0},
        },
    .define = define_median,
};

/* Two 64-bit integers may be further apart than either type holds. */
static mr_value *distance(mr_unit *unit, mr_value *from, mr_value *to)
{
    const mr_type type = mr_value_type(from);
    if (type != MR_U64 && (type != MR_I64 || mr_float_type(from) != MR_F64))
        return MR_EXPR(unit, "a - b", to, from);
    return mr_formula(unit, MR_F64, "return a < b ? -(f64)((u64)b - a) : (f64)((u64)a - b);", NULL,
                      MR_VALUES(to, from));
}

static void derive_choice(mr_unit *unit, const mr_backward *job)
{
    *job->equivalent = mr_expr(unit, "where(c, b, a)", 3, job->inputs);
}

static void define_remove_outliers(mr_unit *unit)
{
    static const char *const excess[] = {"b", "-b", "abs(b)"};
    mr_value *in = ordered_input(unit), *threshold = mr_input(unit, "threshold");
    window self;
    if (!threshold || !window_read(unit, in, &self))
        return;
    mr_value *median = median_of(unit, in, &self);
    mr_value *stray =
        MR_EXPR(unit, mr_format(unit, "%s >= c or a != a", excess[mr_choice(unit, "side")]), in,
                distance(unit, median, in), mr_broadcast(unit, threshold, mr_value_shape(in)));
    mr_value *clean = mr_formula(unit, mr_value_type(in), "return c ? b : a;", NULL,
                                 MR_VALUES(in, median, stray));
    mr_output(unit, "out",
              mr_derive(unit, clean, derive_choice, NULL, MR_VALUES(in, median, stray)));
}

const mr_unit_type remove_outliers_unit = {
    .name = "remove_outliers",
    .help = "Replaces elements that stand out from their neighbourhood, such as hot pixels, with "
            "its median. NaN always stands out. All other elements stay as they are.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array to clean."},
            {"threshold", MR_INPUT,
             "An element stands out if it is at least this far from the median. It broadcasts."},
            {"size", MR_INTEGERS, WINDOW_SIZE_HELP, .fallback = "[3, 3]", .range = "1.."},
            {"side", MR_CHOICE, "Whether to replace elements above the median, below it, or both.",
             .fallback = "bright", .choices = "bright dark both"},
            WINDOW_MODE_ATTRIBUTE,
            {"out", MR_OUTPUT, "The input's shape and type."},
            {0},
        },
    .define = define_remove_outliers,
};
