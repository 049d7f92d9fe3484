/* Works out a filter's table. */
#include "engine/graph/filter.h"

#include <float.h>
#include <math.h>

/* Squaring the matrix of a sharp filter loses twice the digits that running the filter does. */
#if LDBL_MANT_DIG < 113 && defined(__SIZEOF_FLOAT128__)
typedef __float128 precise;
#else
typedef long double precise;
#endif

enum { MOST = MR_MAX_ORDER, BLOCK = 1 << FILTER_BLOCK_LEVEL };

typedef struct {
    precise at[MOST][MOST];
} matrix;

typedef struct {
    int order;
    matrix a, basis;
    precise b[MOST], c[MOST], d;
} linear_system;

static precise magnitude(precise x)
{
    return x < 0 ? -x : x;
}

static void multiply(int order, matrix *product, const matrix *left, const matrix *right)
{
    matrix sum = {0};
    for (int row = 0; row < order; row++) {
        for (int k = 0; k < order; k++) {
            for (int column = 0; left->at[row][k] != 0 && column < order; column++)
                sum.at[row][column] += left->at[row][k] * right->at[k][column];
        }
    }
    *product = sum;
}

static void apply(int order, precise *vector, const matrix *by, bool from_right)
{
    precise sum[MOST] = {0};
    for (int row = 0; row < order; row++) {
        for (int k = 0; k < order; k++)
            sum[row] += vector[k] * (from_right ? by->at[k][row] : by->at[row][k]);
    }
    memcpy(vector, sum, sizeof sum);
}

/* Feeds the output so far through one more section, in the transposed direct form II. */
static void add_section(linear_system *self, const mr_array *sections, int section)
{
    const int width = (int)sections->shape.extent[1] / 2, order = width - 1;
    const int first = self->order - (section + 1) * order;
    const int64_t top = 2 * section * width, bottom = top + width;
    const precise lead = mr_array_real(sections, bottom);
    const precise direct = mr_array_real(sections, top) / lead;
    for (int delay = 0; delay < order; delay++) {
        const precise back = mr_array_real(sections, bottom + delay + 1) / lead;
        const precise gain = mr_array_real(sections, top + delay + 1) / lead - back * direct;
        precise *row = self->a.at[first + delay];
        for (int k = 0; k < self->order; k++)
            row[k] = gain * self->c[k];
        row[first] = -back;
        if (delay + 1 < order)
            row[first + delay + 1] = 1;
        self->b[first + delay] = gain * self->d;
        self->basis.at[first + delay][section * order + delay] = 1;
    }
    for (int k = 0; k < self->order; k++)
        self->c[k] *= direct;
    self->c[first] = 1;
    self->d *= direct;
}

/* Whether a power of A has an eigenvalue well above 1, or has decayed to nothing. */
static bool has_run_its_course(int order, const matrix *power)
{
    precise trace = 0, largest = 0;
    for (int row = 0; row < order; row++) {
        trace += power->at[row][row];
        for (int k = 0; k < order; k++)
            largest = MAX(largest, magnitude(power->at[row][k]));
    }
    return magnitude(trace) > 4 * order || largest < 1e-12;
}

/* The energy of the next `length` outputs, as a quadratic form of the state. */
static void find_energy(const linear_system *self, int64_t length, matrix *energy)
{
    const int order = self->order;
    matrix power = self->a, later, turned = {0};
    for (int cell = 0; cell < order * order; cell++)
        energy->at[cell / order][cell % order] = self->c[cell / order] * self->c[cell % order];
    for (int64_t span = 1; span < order || (span < length && !has_run_its_course(order, &power));
         span *= 2) {
        for (int cell = 0; cell < order * order; cell++)
            turned.at[cell / order][cell % order] = power.at[cell % order][cell / order];
        multiply(order, &later, energy, &power);
        multiply(order, &later, &turned, &later);
        for (int cell = 0; cell < order * order; cell++)
            energy->at[cell / order][cell % order] += later.at[cell / order][cell % order];
        multiply(order, &power, &power, &power);
    }
}

/* Cholesky's upper triangle, in place. A direction that the output cannot see gets a small weight.
 */
static void factorise(int order, matrix *form)
{
    for (int row = 0; row < order; row++) {
        const precise whole = form->at[row][row], least = whole > 0 ? whole * 1e-26 : 1e-60;
        for (int column = row; column < order; column++) {
            for (int k = 0; k < row; k++)
                form->at[row][column] -= form->at[k][row] * form->at[k][column];
        }
        const bool is_seen = form->at[row][row] > least;
        const precise square = is_seen ? form->at[row][row] : least;
        const precise rough = sqrtl((long double)square), root = (rough + square / rough) / 2;
        for (int column = 0; column < order; column++)
            form->at[row][column] = column > row && is_seen ? form->at[row][column] / root : 0;
        form->at[row][row] = root;
    }
}

/* Replaces a row with the one that gives it when multiplied by `upper`. */
static void divide(int order, precise *row, const matrix *upper)
{
    for (int column = 0; column < order; column++) {
        for (int k = 0; k < column; k++)
            row[column] -= row[k] * upper->at[k][column];
        row[column] /= upper->at[column][column];
    }
}

/* A triangular change of basis keeps the zeros between sections. */
static void normalise(linear_system *self, int64_t length)
{
    const int order = self->order;
    matrix change = {0};
    find_energy(self, length, &change);
    /* The first scalar then has the size of the output, however slowly that decays. */
    const precise scale = change.at[0][0];
    for (int cell = 0; cell < order * order; cell++)
        change.at[cell / order][cell % order] /= scale;
    factorise(order, &change);
    multiply(order, &self->a, &change, &self->a);
    for (int row = 0; row < order; row++)
        divide(order, self->a.at[row], &change);
    apply(order, self->b, &change, false);
    divide(order, self->c, &change);
    multiply(order, &self->basis, &change, &self->basis);
}

/* The powers of an unstable filter stay finite, so that a state of zero stays zero. */
static void put(const mr_array *table, int place, precise number)
{
    const precise most = table->type == MR_F32 ? FLT_MAX : DBL_MAX;
    number = magnitude(number) <= most ? number : number < 0 ? -most : most;
    /* Subnormal numbers are slow on a CPU. */
    if (table->type == MR_F32)
        ((float *)table->data)[place] = magnitude(number) < FLT_MIN ? 0 : (float)number;
    else
        ((double *)table->data)[place] = magnitude(number) < DBL_MIN ? 0 : (double)number;
}

static void put_block(const mr_array *table, const linear_system *self)
{
    const int order = self->order;
    const filter_layout layout = filter_layout_of(order);
    precise intake[MOST], outlet[MOST], response = self->d;
    memcpy(intake, self->b, sizeof intake);
    memcpy(outlet, self->c, sizeof outlet);
    for (int step = 0; step < BLOCK; step++) {
        put(table, layout.response + step, response);
        response = 0;
        for (int k = 0; k < order; k++) {
            put(table, layout.intakes + step * order + k, intake[k]);
            put(table, layout.outlets + step * order + k, outlet[k]);
            response += self->c[k] * intake[k];
        }
        apply(order, intake, &self->a, false);
        apply(order, outlet, &self->a, true);
    }
}

static void put_matrices(const mr_array *table, const linear_system *self)
{
    const int order = self->order, cells = order * order;
    const filter_layout layout = filter_layout_of(order);
    for (int cell = 0; cell < cells; cell++)
        put(table, layout.basis + cell, self->basis.at[cell / order][cell % order]);
    matrix power = self->a;
    for (int done = 0; layout.powers + done < table->shape.extent[0]; done += cells) {
        for (int cell = 0; cell < cells; cell++) {
            const precise number = power.at[cell / order][cell % order];
            put(table, layout.powers + done + cell, number);
            if (layout.residuals + done < layout.powers)
                put(table, layout.residuals + done + cell,
                    number - mr_array_real(table, layout.powers + done + cell));
        }
        multiply(order, &power, &power, &power);
    }
}

filter_layout filter_layout_of(int order)
{
    filter_layout layout = {.intakes = BLOCK};
    layout.outlets = layout.intakes + BLOCK * order;
    layout.basis = layout.outlets + BLOCK * order;
    layout.residuals = layout.basis + order * order;
    layout.powers = layout.residuals + (FILTER_BLOCK_LEVEL + 1) * order * order;
    return layout;
}

int filter_table_count(int order, int64_t length)
{
    /* A kernel's last joins may reach 32 times as far as the line does, and past a block. */
    return filter_layout_of(order).powers + ((int)g_bit_storage(length) + 5) * order * order;
}

const char *filter_fill_table(const mr_array *table, const mr_array *sections, int64_t length)
{
    const int count = (int)sections->shape.extent[0], width = (int)sections->shape.extent[1] / 2;
    for (int place = 0; place < 2 * count * width; place++) {
        if (!isfinite(mr_array_real(sections, place)))
            return "a filter's coefficients must be finite";
        if (place % (2 * width) == width && mr_array_real(sections, place) == 0)
            return "the first coefficient of a filter's denominator must not be 0";
    }
    g_autofree linear_system *self = g_new0(linear_system, 1);
    self->order = count * (width - 1);
    self->d = 1;
    for (int section = 0; section < count; section++)
        add_section(self, sections, section);
    /* The second round mends what rounding did to the first. */
    for (int round = 0; round < 2; round++)
        normalise(self, length);
    put_block(table, self);
    put_matrices(table, self);
    return NULL;
}
