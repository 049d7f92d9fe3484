/* Spline interpolation, as scipy.ndimage does it.
 *
 * It is made of views and arithmetic, so it fuses with what makes the positions and what uses the
 * result. Only the whole-numbered indices are formulas, so the rest can be differentiated. */
#include "units/imaging/resample.h"

#include "units/imaging/window.h"

#include <math.h>

enum { GRID_WRAP = MR_CONSTANT + 1, GRID_CONSTANT };

/* The margin is SciPy's, for the modes in which its spline has no exact boundary. */
enum { MARGIN = 12, MOST_REACH = 28, MOST_TAPS = 256, EXACT_IN_F32 = 1 << 23 };

/* The knots around a position along one axis. */
typedef struct {
    mr_value *places[4], *weights[4];
} taps;

typedef struct {
    mr_unit *unit;
    int order, mode, margin;
    mr_type type;
    mr_value *knots, *beyond;
    mr_shape shape;
    int count;
    const int *axes;
    taps along[MR_MAX_RANK];
} sampling;

static mr_value *unless_outside(const sampling *self, mr_value *value, mr_value *at, int64_t first,
                                int64_t last)
{
    mr_unit *unit = self->unit;
    return mr_cast(unit,
                   MR_EXPR(unit, "where(b <= a <= c, d, e)", at, mr_literal_integer(unit, first),
                           mr_literal_integer(unit, last), value, self->beyond),
                   self->type);
}

/* The knots of the cubic spline through the elements. The exact filter is endless, but its weights
 * fall below the rounding of the type within a few elements. */
static mr_value *spline_knots(const sampling *self, mr_value *value, int axis)
{
    mr_unit *unit = self->unit;
    const int64_t extent = mr_value_shape(value).extent[axis];
    value = mr_pad(unit, value, axis, self->margin, self->margin, MR_NEAREST);
    if (self->mode == GRID_CONSTANT)
        value = unless_outside(self, value, mr_coordinate(unit, mr_value_shape(value), axis),
                               MARGIN, MARGIN + extent - 1);
    const int reach = mr_type_real(self->type) == MR_F64 ? MOST_REACH : MOST_REACH / 2;
    double weights[2 * MOST_REACH + 1];
    for (int tap = -reach; tap <= reach; tap++)
        weights[reach + tap] = sqrt(3) * pow(sqrt(3) - 2, abs(tap));
    window filter = {ones(mr_value_shape(value).rank), MR_MIRROR};
    if (!value)
        return NULL;
    filter.size.extent[axis] = 2 * reach + 1;
    if (self->mode == MR_REFLECT || self->mode == MR_NEAREST)
        filter.edge = MR_REFLECT;
    else if (self->mode == GRID_WRAP)
        filter.edge = MR_WRAP;
    return correlate_known(unit, value, &filter, weights);
}

/* After how many knots they repeat. */
static int64_t period_of(int mode, int64_t extent)
{
    return mode == GRID_WRAP ? extent : mode == MR_REFLECT ? 2 * extent : MAX(2 * extent - 2, 1);
}

/* Statements that bring the whole number `a` within the period `c`. They have no branch and no wide
 * integer, so that they vectorise. `wrap` keeps a position that lies on the last element. */
static const char *folding_text(int mode)
{
    if (mode == MR_NEAREST || mode == MR_CONSTANT || mode == GRID_CONSTANT)
        return "a = a == a ? a : 0;";
    return "a = mr_fma(-c, floor(a * (1 / c)), a);"
           "a += a < 0 ? c : 0;"
           "a = a < c ? a : 0;"
           "a = a > 0 ? a : 0;"
           "a = is_wrap & (a == 0) & (b == 0) & ((given < 0) | (given == c)) ? c : a;";
}

/* The place of the knot before a position, within one period. At order 0, of the nearest. */
static mr_value *base_place(const sampling *self, mr_value *whole, mr_value *fraction,
                            int64_t extent)
{
    mr_unit *unit = self->unit;
    const int mode = self->mode;
    const int64_t period = mode == MR_WRAP ? MAX(extent - 1, 1) : period_of(mode, extent);
    /* A mirror image rounds a tie the other way. SciPy's first begins after the last element. */
    const char *round = self->order > 0     ? "0"
                        : mode == MR_MIRROR ? "(b > 0.5f || (b == 0.5f && 2 * a < c + (given > 0)))"
                        : mode == MR_REFLECT ? "(b > 0.5f || (b == 0.5f && 2 * a < c))"
                                             : "(b >= 0.5f)";
    const char *body = mr_format(
        unit, "const a_type given = a; const bool is_wrap = %d; %s return (result)a + %s + %d;",
        mode == MR_WRAP, folding_text(mode), round, self->margin);
    mr_value *length = mr_cast(unit, mr_literal_integer(unit, period), mr_value_type(whole));
    return mr_formula(unit, 2 * extent + 4 > INT32_MAX ? MR_I64 : MR_I32, body, NULL,
                      MR_VALUES(whole, fraction, length));
}

/* A view holds its places within the axis, which is all that two of the modes need. */
static mr_value *tap_place(const sampling *self, mr_value *base, int offset, int64_t extent)
{
    mr_unit *unit = self->unit;
    const mr_type type = mr_value_type(base);
    const char *body =
        self->mode == MR_NEAREST || self->mode == GRID_CONSTANT
            ? mr_format(unit, "return a + %d;", offset)
            : mr_format(
                  unit,
                  "a += %d; a += a < 0 ? c : 0; a -= a < c ? 0 : c; return a < b ? a : c - a - %d;",
                  offset, self->mode == MR_REFLECT);
    return mr_formula(
        unit, type, body, NULL,
        MR_VALUES(base, mr_cast(unit, mr_literal_integer(unit, extent), type),
                  mr_cast(unit, mr_literal_integer(unit, period_of(self->mode, extent)), type)));
}

/* `extent` counts the knots, with their margins. */
static taps taps_at(const sampling *self, mr_value *at, int64_t extent)
{
    mr_unit *unit = self->unit;
    if (self->mode == MR_NEAREST || self->mode == MR_CONSTANT || self->mode == GRID_CONSTANT) {
        const int64_t reach = self->mode == MR_CONSTANT ? 0 : 3;
        at = MR_EXPR(unit, "clip(a, b, c)", at, mr_literal_integer(unit, -self->margin - reach),
                     mr_literal_integer(unit, extent - 1 - self->margin + reach));
    }
    mr_value *whole = MR_EXPR(unit, "floor(a)", at), *fraction = MR_EXPR(unit, "a - b", at, whole);
    mr_value *base = base_place(self, whole, fraction, extent);
    taps found = {0};
    for (int tap = 0; tap <= self->order; tap++)
        found.places[tap] = tap_place(self, base, tap - self->order / 2, extent);
    if (self->order == 0)
        return found;
    mr_value *after = mr_cast(unit, fraction, mr_type_real(self->type));
    mr_value *before = MR_EXPR(unit, "1 - a", after);
    for (int tap = 0; tap <= self->order; tap++) {
        mr_value *share = tap % 2 ? after : before;
        found.weights[tap] = self->order == 1 ? share
                             : tap % 3 == 0   ? MR_EXPR(unit, "a * a * a * (1 / 6)", share)
                                            : MR_EXPR(unit, "2 / 3 + a * a * (a * 0.5 - 1)", share);
    }
    return found;
}

/* Along the axes from `level` on. `places` holds the taps of those before. */
static mr_value *interpolate(const sampling *self, int level, mr_place *places)
{
    mr_unit *unit = self->unit;
    if (level == self->count)
        return mr_cast(unit, mr_view(unit, self->knots, self->shape, places), self->type);
    const int axis = self->axes[level];
    const taps *own = &self->along[level];
    mr_value *sum = NULL;
    for (int tap = 0; tap <= self->order; tap++) {
        places[axis] = (mr_place){.index = own->places[tap]};
        mr_value *knot = interpolate(self, level + 1, places);
        if (self->mode == GRID_CONSTANT)
            knot = unless_outside(self, knot, own->places[tap], 0,
                                  mr_value_shape(self->knots).extent[axis] - 1);
        sum = self->order == 0 ? knot
              : tap == 0       ? MR_EXPR(unit, "a * b", knot, own->weights[tap])
                               : MR_EXPR(unit, "a * b + c", knot, own->weights[tap], sum);
    }
    return sum;
}

static mr_value *sample(sampling *self, mr_value *const *given)
{
    mr_unit *unit = self->unit;
    const mr_shape knots = mr_value_shape(self->knots);
    mr_value *positions[MR_MAX_RANK];
    for (int i = 0; i < self->count; i++) {
        const int64_t extent = knots.extent[self->axes[i]];
        const bool is_fine = extent > EXACT_IN_F32 || mr_type_real(self->type) == MR_F64;
        positions[i] = mr_cast(unit, given[i], is_fine ? MR_F64 : mr_float_type(given[i]));
        self->along[i] = taps_at(self, positions[i], extent);
    }
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < knots.rank; axis++)
        places[axis] = (mr_place){.axis = axis, .step = knots.extent[axis] != 1};
    mr_value *result = interpolate(self, 0, places);
    for (int i = 0; self->mode == MR_CONSTANT && i < self->count; i++)
        result = unless_outside(self, result, positions[i], 0, knots.extent[self->axes[i]] - 1);
    return result;
}

mr_value *resample(mr_unit *unit, mr_value *value, mr_shape shape, int count, const int *axes,
                   mr_value *const *positions)
{
    static const int orders[] = {0, 1, 3};
    if (!value || mr_failed(unit))
        return NULL;
    sampling self = {unit,
                     orders[mr_choice(unit, "order")],
                     mr_choice(unit, "mode"),
                     .knots = value,
                     .shape = shape,
                     .count = count,
                     .axes = axes};
    self.type = self.order > 0 ? mr_float_type(value) : mr_value_type(value);
    self.beyond = mr_cast(unit, mr_literal(unit, mr_real(unit, "cval")), self.type);
    if (count == 0)
        return mr_broadcast(unit, mr_cast(unit, value, self.type), shape);
    if (mr_shape_count(mr_value_shape(value)) == 0 || mr_shape_count(shape) == 0)
        return mr_broadcast(unit, self.beyond, shape);
    if (pow(self.order + 1, count) > MOST_TAPS) {
        mr_fail_at(unit, "order", "a cubic spline can span up to four axes, not %d", count);
        return NULL;
    }
    const bool filters = self.order == 3 && mr_flag(unit, "prefilter");
    if (filters && (self.mode == MR_NEAREST || self.mode == GRID_CONSTANT))
        self.margin = MARGIN;
    for (int i = 0; filters && i < count; i++)
        self.knots = spline_knots(&self, mr_cast(unit, self.knots, self.type), axes[i]);
    return self.knots ? sample(&self, positions) : NULL;
}
