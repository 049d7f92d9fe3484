/* The unit `find_centre`: where the rotation axis falls on the detector.
 *
 * Half a turn on, a projection is its own mirror image about that column. So the sinogram is
 * correlated with its mirror image, half a turn on, at every shift at once by Fourier transforms.
 * In a whole turn, the two overlap. In half a turn they only meet, and the right shift is the one
 * with no seam: the least energy at frequencies that no object within the detector's view can give
 * (Vo, Drakopoulos, Atwood and Reinhard 2014, here by least squares).
 *
 * A whole turn may overlap in only a few columns, where slopes say little. A rougher match
 * then says where to look. */
#include "units/fourier/fourier.h"
#include "units/tomography/geometry.h"
#include "units/tomography/mirror.h"
#include "units/tomography/views.h"

#include <math.h>

enum {
    BLUR = 2,      /* columns: the deviation of a Gaussian that damps noise */
    REACH = 5,     /* columns: where that Gaussian ends */
    FINENESS = 16, /* shifts tried to a column, around the best of those at every half */
    FADE = 20,     /* columns: at the ends of the part that a refining pass looks at */
    PASSES = 3,
    ROUGH_PAIRS = 64,  /* of views, each the mean of some neighbours, for the rough match */
    LEEWAY = 2,        /* columns, and as many again in 512: how far the rough match may be off */
    MOST_MISSING = 15, /* degrees of half a turn */
    FEWEST_ANGLES = 4,
    FEWEST_COLUMNS = 16,
};

/* ---- The sinogram at evenly spaced angles around the circle */

enum { ROWS, WEIGHTS, WHOLE_TURN, FIRST_WINDOW };

/* For each of the even angles, the two rows between which it lies and their weights. Of less than a
 * whole turn, only the first half is used, and the other weights are zero. */
static void plan_angles(mr_unit *unit, const mr_call *call)
{
    const int64_t count = call->inputs[0].shape.extent[0];
    const int64_t steps = call->outputs[ROWS].shape.extent[1];
    g_autofree double *angles = finite_angles(unit, &call->inputs[0]);
    if (!angles)
        return;
    g_autofree view *views = order_views(angles, count, 2 * G_PI);
    const double span = views[count - 1].angle - views[0].angle, step = 2 * G_PI / (double)steps;
    const bool whole = is_whole_turn(views, count);
    if (span * (double)(count + 2) / (double)(count - 1) < G_PI * (180 - MOST_MISSING) / 180) {
        mr_fail(unit, "the angles span only %.0f degrees, too few to find the centre: give it",
                span * 180 / G_PI);
        return;
    }

    int32_t *rows = call->outputs[ROWS].data;
    float *weights = call->outputs[WEIGHTS].data;
    const double start = views[0].angle + (whole ? 0 : (fmin(span, G_PI) - G_PI + step) / 2);
    for (int64_t i = 0, at = 0; i < steps; i++) {
        const double angle = start + (double)i * step;
        while (at + 2 < count + whole && views[at + 1].angle <= angle)
            at++;
        const double gap = fmax(views[at + 1].angle - views[at].angle, 1e-9);
        const double share = CLAMP((angle - views[at].angle) / gap, -0.5, 1.5);
        const bool used = whole || i < steps / 2;
        rows[i] = (int32_t)views[at].row;
        rows[steps + i] = (int32_t)views[at + 1].row;
        weights[i] = used ? (float)(1 - share) : 0;
        weights[steps + i] = used ? (float)share : 0;
    }
    *(float *)call->outputs[WHOLE_TURN].data = whole;
    for (int64_t i = 0; i < call->outputs[FIRST_WINDOW].shape.extent[0]; i++)
        ((float *)call->outputs[FIRST_WINDOW].data)[i] = 1;
}

typedef struct {
    mr_value *rows, *weights, *whole, *window;
} even_plan;

/* The first window comes from the host, as the later ones do, so that all passes share kernels. */
static even_plan plan_even_angles(mr_unit *unit, mr_value *angles, int64_t columns)
{
    static const mr_host_functions functions = {sizeof functions, .run = plan_angles};
    const int64_t steps = 2 * fourier_fast_length(mr_value_shape(angles).extent[0]);
    mr_task *task = mr_host_task(unit, &functions, NULL);
    mr_task_input(task, angles);
    even_plan plan;
    plan.rows = mr_task_output(task, MR_I32, MR_SHAPE(2, steps, 1));
    plan.weights = mr_task_output(task, MR_F32, MR_SHAPE(2, steps, 1));
    plan.whole = mr_task_output(task, MR_F32, MR_SCALAR);
    plan.window = mr_task_output(task, MR_F32, MR_SHAPE(columns));
    return plan;
}

static mr_value *even_angles(mr_unit *unit, mr_value *sinogram, const even_plan *plan)
{
    const int64_t steps = mr_value_shape(plan->rows).extent[1];
    const int64_t columns = mr_value_shape(sinogram).extent[1];
    mr_value *parts[2];
    for (int i = 0; i < 2; i++) {
        const mr_place places[] = {{.index = mr_slice(unit, plan->rows, 0, i, 1, 1)},
                                   {.axis = 2, .step = 1}};
        mr_value *taken = mr_view(unit, sinogram, MR_SHAPE(1, steps, columns), places);
        parts[i] = MR_EXPR(unit, "a * b", taken, mr_slice(unit, plan->weights, 0, i, 1, 1));
    }
    return mr_reshape(unit, MR_EXPR(unit, "a + b", parts[0], parts[1]), MR_SHAPE(steps, columns));
}

/* ---- The correlation */

/* The mean sinogram, as the rise from each column to the next. The first rises from zero. */
static mr_value *mean_rises(mr_unit *unit, mr_value *sinograms)
{
    const mr_shape shape = mr_value_shape(sinograms);
    const int last = shape.rank - 1;
    mr_value *before = mr_pad(unit, mr_slice(unit, sinograms, last, 0, 1, shape.extent[last] - 1),
                              last, 1, 0, MR_CONSTANT);
    mr_value *rises = MR_EXPR(unit, "f32(a - b)", sinograms, before);
    rises = MR_EXPR(unit, "where(isfinite(a), a / b, 0)", rises,
                    mr_literal(unit, (double)mr_shape_span(shape, 0, last - 1)));
    rises = mr_fold(unit, MR_FOLD_SUM, (1U << (last - 1)) - 1, rises);
    return mr_reshape(unit, rises, MR_SHAPE(shape.extent[last - 1], shape.extent[last]));
}

/* The smoothed slope along the detector. Slopes ignore the background's level, and do not jump
 * where an object is wider than the detector. Column 0 is at REACH + 0.5. */
static mr_value *slopes_of(mr_unit *unit, mr_value *rises)
{
    const int64_t count = mr_value_shape(rises).extent[1] - 1 - 2 * REACH;
    mr_value *smooth = mr_literal(unit, 0);
    for (int k = -REACH; k <= REACH; k++)
        smooth =
            MR_EXPR(unit, "a + b * c", smooth, mr_slice(unit, rises, 1, 1 + REACH + k, 1, count),
                    mr_literal(unit, exp(-0.5 * k * k / (BLUR * BLUR))));
    return smooth;
}

/* The spectrum of the correlation, over `period` shifts. The blur has left only the low half. */
static mr_value *mirror_spectrum(mr_unit *unit, mr_value *slopes, mr_value *whole, int64_t period)
{
    if (!slopes)
        return NULL;
    const int64_t steps = mr_value_shape(slopes).extent[0];
    const int64_t columns = mr_value_shape(slopes).extent[1];
    const mr_shape shape = MR_SHAPE(steps, period / 4);
    mr_value *spectrum = mr_pad(unit, slopes, 1, 0, period - columns, MR_CONSTANT);
    spectrum = mr_slice(unit, fourier_transform(unit, spectrum, 1, false), 1, 0, 1, period / 4);
    spectrum = fourier_transform(unit, spectrum, 0, false);

    mr_value *m = mr_coordinate(unit, shape, 0), *all = mr_literal_integer(unit, steps);
    const mr_place opposite[] = {{.index = MR_EXPR(unit, "(b - a) % b", m, all)},
                                 {.axis = 1, .step = 1}};
    /* Half a turn flips the odd harmonics, and mirroring flips the slopes. */
    mr_value *product = MR_EXPR(unit, "a * b * (c % 2 * 2 - 1)", spectrum,
                                mr_view(unit, spectrum, shape, opposite), m);
    /* A point at radius r gives no harmonic above r times the frequency along the detector. */
    mr_value *frequency = MR_EXPR(unit, "a * b", mr_coordinate(unit, shape, 1),
                                  mr_literal(unit, 2 * G_PI / (double)period));
    mr_value *highest =
        MR_EXPR(unit, "a * b / 2 + 2", frequency, mr_literal_integer(unit, columns + 2 * REACH));
    mr_value *seam =
        MR_EXPR(unit, "clip((min(a, b - a) - c) / (1 + 0.3 * c), 0, 1)", m, all, highest);
    mr_value *weight =
        MR_EXPR(unit, "where(b > 0, where(a > 0, 1, -c / b), a / 2)", whole, frequency, seam);
    return mr_fold(unit, MR_FOLD_SUM, 1, MR_EXPR(unit, "a * b", product, weight));
}

/* The sum of the first `count` columns, given the sums at whole counts. */
static double sum_up_to(const double *sums, int64_t columns, double count)
{
    count = CLAMP(count, 0, (double)columns);
    const int64_t at = MIN((int64_t)count, columns - 1);
    return sums[at] + (count - (double)at) * (sums[at + 1] - sums[at]);
}

/* A feature whose mirror image is out of view pulls the centre aside. So the next pass looks only
 * at the columns that are in view on both sides of this one. */
static void fill_window(const mr_array *window, double centre)
{
    const int64_t columns = window->shape.extent[0];
    const double reach = fmin(centre, (double)columns - 1 - centre) + 1;
    for (int64_t i = 0; i < columns; i++) {
        const double inside = (reach - fabs((double)i - centre)) / FADE;
        ((float *)window->data)[i] = (float)pow(sin(G_PI_2 * CLAMP(inside, 0, 1)), 2);
    }
}

enum { SPECTRUM, ENERGIES, IS_WHOLE, HINT };

typedef struct {
    bool is_whole;
    int64_t columns;
    const double *sums; /* of the energies, up to each column */
    double scale, least, most;
} scoring;

/* In a whole turn the axis may lie near an edge, so a shift's score is its share of the energy that
 * overlaps there. */
static void try_shift(const scoring *how, double shift, double correlation, mirror_match *best)
{
    const int64_t columns = how->columns;
    const double centre = shift / 2 + REACH + 0.5;
    const double overlap = sum_up_to(how->sums, columns, shift + 1) -
                           sum_up_to(how->sums, columns, shift + 1 - (double)columns);
    const double score =
        correlation * how->scale / (how->is_whole ? overlap + 0.003 * how->sums[columns] : 1);
    if (score > best->likeness && centre >= how->least && centre <= how->most && shift >= 0 &&
        shift <= 2 * (double)(columns - 1))
        *best = (mirror_match){score, centre};
}

/* The best centre from `least` to `most`, unless it is at one of those. */
static mirror_match best_between(const mr_call *call, int64_t steps, double least, double most)
{
    const mr_array *spectrum = &call->inputs[SPECTRUM], *energies = &call->inputs[ENERGIES];
    const int64_t known = mr_shape_count(spectrum->shape), period = 4 * known;
    const int64_t columns = mr_shape_count(energies->shape);
    g_autofree double complex *terms = g_new0(double complex, 2 * period);
    for (int64_t k = 0; k < known; k++)
        terms[k] = mr_array_real(spectrum, k) - I * mr_array_imaginary(spectrum, k);
    g_autofree double complex *halves = g_memdup2(terms, 2 * period * sizeof *terms);
    fourier_transform_table(halves, 2 * period);
    g_autofree double *sums = g_new0(double, columns + 1);
    for (int64_t i = 0; i < columns; i++)
        sums[i + 1] = sums[i] + mr_array_real(energies, i);

    const scoring how = {mr_array_real(&call->inputs[IS_WHOLE], 0) > 0,
                         columns,
                         sums,
                         1 / (double)(2 * steps * known),
                         least,
                         most};
    mirror_match best = {0};
    for (int64_t i = 0; i <= 4 * (columns - 1); i++)
        try_shift(&how, (double)i / 2, creal(halves[i]), &best);
    const double rough = 2 * (best.centre - REACH - 0.5);
    for (int i = 1 - FINENESS / 2; best.likeness > 0 && i < FINENESS / 2; i++) {
        const double shift = rough + (double)i / FINENESS;
        const double complex turn = cexp(-2 * G_PI * I * shift / (double)period);
        double complex sum = 0;
        for (int64_t k = known - 1; k >= 0; k--)
            sum = sum * turn + terms[k];
        try_shift(&how, shift, creal(sum), &best);
    }
    return fmin(best.centre - least, most - best.centre) > 0.1 ? best : (mirror_match){0};
}

/* `rises` is [2, pairs, 1, columns]. */
static mirror_match match_roughly(const mr_array *rises)
{
    const int64_t count = mr_shape_count(rises->shape), columns = rises->shape.extent[3];
    g_autofree double *values = g_new(double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = mr_array_real(rises, i) + (i % columns ? values[i - 1] : 0);
    return match_mirrors((opposite_views){values, rises->shape.extent[1], 1, columns}, 1e-8);
}

typedef struct {
    int number;
    int64_t steps, columns;
} search_pass;

static double overlap_at(const search_pass *pass, double centre)
{
    return 2 * fmin(centre, (double)pass->columns - 1 - centre);
}

/* The hint is the opposite views in the first pass, and then the centre of the pass before. */
static mirror_match match_whole_turn(const search_pass *pass, const mr_call *call)
{
    const double columns = (double)pass->columns;
    if (pass->number == 0) {
        const mirror_match best = best_between(call, pass->steps, 0, columns);
        const mirror_match rough = match_roughly(&call->inputs[HINT]);
        const bool is_wide = overlap_at(pass, best.centre) > columns / 4;
        return rough.likeness == 0 || (is_wide && best.likeness > rough.likeness) ? best : rough;
    }
    const double hint = mr_array_real(&call->inputs[HINT], 0),
                 leeway = LEEWAY * (1 + columns / 512);
    const mirror_match best = best_between(call, pass->steps, hint - leeway, hint + leeway);
    const bool helps = best.likeness > 0.1 && overlap_at(pass, hint) > 4 * REACH;
    return helps ? best : (mirror_match){1, hint};
}

static void pick_centre(mr_unit *unit, const mr_call *call)
{
    const search_pass *pass = call->data;
    const mirror_match best = mr_array_real(&call->inputs[IS_WHOLE], 0) > 0
                                  ? match_whole_turn(pass, call)
                                  : best_between(call, pass->steps, 0, (double)pass->columns);
    const int64_t middle = pass->columns / 2;
    const double centre = best.likeness > 0 ? round(32 * best.centre) / 32 : (double)middle;
    if (best.likeness == 0 && pass->number == 0)
        mr_warn(unit, "the sinograms show nothing to find the centre by, so it is the middle");
    *(float *)call->outputs[0].data = (float)centre;
    fill_window(&call->outputs[1], centre - REACH - 0.5);
}

/* The sums of runs of even angles in each half of the turn: [2, pairs, 1, columns]. */
static mr_value *opposite_runs(mr_unit *unit, mr_value *rises)
{
    const mr_shape shape = mr_value_shape(rises);
    const int64_t half = shape.extent[0] / 2, run = divide_up(half, ROUGH_PAIRS),
                  pairs = half / run;
    rises = mr_reshape(unit, rises, MR_SHAPE(2, half, shape.extent[1]));
    rises = mr_slice(unit, rises, 1, 0, 1, pairs * run);
    rises = mr_reshape(unit, rises, MR_SHAPE(2, pairs, run, shape.extent[1]));
    return mr_fold(unit, MR_FOLD_SUM, 4, rises);
}

static mr_value *find_centre(mr_unit *unit, mr_value *rises, mr_value *angles)
{
    static const mr_host_functions functions = {sizeof functions, .run = pick_centre};
    const int64_t columns = mr_value_shape(rises).extent[1], sloping = columns - 1 - 2 * REACH;
    const even_plan plan = plan_even_angles(unit, angles, sloping);
    mr_value *slopes = even_angles(unit, slopes_of(unit, rises), &plan), *window = plan.window;
    if (!slopes)
        return NULL;
    const int64_t steps = mr_value_shape(slopes).extent[0];
    /* A stripe matches itself, so damp what stands still. Some stays, for a centred cylinder. */
    slopes = MR_EXPR(unit, "a - 0.8 * b * c / d", slopes, plan.whole,
                     mr_fold(unit, MR_FOLD_SUM, 1, slopes), mr_literal_integer(unit, steps));
    const int64_t period = MAX(power_of_two(2 * sloping), 64);
    mr_value *hint = opposite_runs(unit, even_angles(unit, rises, &plan));
    for (search_pass pass = {0, steps, columns}; pass.number < PASSES; pass.number++) {
        mr_value *seen = MR_EXPR(unit, "a * b", slopes, window);
        mr_value *spectrum = mirror_spectrum(unit, seen, plan.whole, period);
        mr_value *energies = mr_fold(unit, MR_FOLD_SUM, 1, MR_EXPR(unit, "a * a", seen));
        mr_task *task = mr_host_task(unit, &functions, kept(unit, &pass, sizeof pass));
        mr_task_input(task, spectrum);
        mr_task_input(task, energies);
        mr_task_input(task, plan.whole);
        mr_task_input(task, hint);
        hint = mr_task_output(task, MR_F32, MR_SCALAR);
        window = mr_task_output(task, MR_F32, MR_SHAPE(sloping));
    }
    return hint;
}

static void define_find_centre(mr_unit *unit)
{
    mr_value *sinograms = real_input(unit, "in", 2, "[..., angles, columns]");
    if (!sinograms)
        return;
    const mr_shape shape = mr_value_shape(sinograms);
    const int64_t count = shape.extent[shape.rank - 2], columns = shape.extent[shape.rank - 1];
    mr_value *angles = angles_input(unit, count);
    if (count < FEWEST_ANGLES || columns < FEWEST_COLUMNS || MAX(count, columns) > LARGEST_SIDE ||
        mr_shape_count(shape) == 0)
        mr_fail_at(unit, "in",
                   "it needs a sinogram of at least %d angles and %d columns, and at most %d of "
                   "each, but has %s",
                   FEWEST_ANGLES, FEWEST_COLUMNS, LARGEST_SIDE, mr_shape_text(shape).text);
    mr_value *rises = mr_failed(unit) ? NULL : mean_rises(unit, sinograms);
    if (rises)
        mr_output(unit, "out",
                  mr_cast(unit, find_centre(unit, rises, angles), mr_value_type(sinograms)));
}

const mr_unit_type find_centre_unit = {
    .name = "find_centre",
    .help = "Finds the column on which the rotation axis falls, for `backproject`. It matches the "
            "mean of the sinograms with its mirror image, half a turn on. The angles must cover "
            "165 degrees. A whole turn stands more noise, and lets the axis lie near an edge. "
            "Values that are not finite are left out.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Sinograms of absorption, not filtered: [..., angles, columns]."},
            {"angles", MR_INPUT, "Each row's angle in radians, in any order."},
            {"out", MR_OUTPUT, "The centre: one float, in steps of 1/32 column."},
            {NULL},
        },
    .define = define_find_centre,
};
