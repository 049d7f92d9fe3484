/* Spline interpolation, made of views: the engine fuses the taps into one kernel. */
#include "units/imaging/resample.h"

#include "units/imaging/window.h"

#include "kernels/resample.h"

#include <math.h>

enum { GRID_WRAP = MR_CONSTANT + 1, GRID_CONSTANT };

/* SciPy's margin, for the modes in which its spline has no exact boundary. */
enum { MARGIN = 12, MOST_REACH = 28 };

typedef struct {
    mr_unit *unit;
    int order, mode;
    mr_value *knots;
    mr_shape shape;
    int count;
    const int *axes;
    mr_value *positions[MR_MAX_RANK];
    mr_place places[MR_MAX_RANK];
} sampler;

/* The knots of the cubic spline through the elements. The exact filter is endless, but its weights
 * fall below the rounding of the type within a few elements. */
static mr_value *spline_knots(mr_unit *unit, mr_value *value, int axis, int mode)
{
    const int reach = mr_type_real(mr_value_type(value)) == MR_F64 ? MOST_REACH : MOST_REACH / 2;
    double weights[2 * MOST_REACH + 1];
    for (int tap = -reach; tap <= reach; tap++)
        weights[reach + tap] = sqrt(3) * pow(sqrt(3) - 2, abs(tap));
    window filter = {ones(mr_value_shape(value).rank), MR_MIRROR};
    filter.size.extent[axis] = 2 * reach + 1;
    if (mode == MR_REFLECT || mode == MR_NEAREST)
        filter.edge = MR_REFLECT;
    else if (mode == GRID_WRAP)
        filter.edge = MR_WRAP;
    return correlate_known(unit, value, &filter, weights);
}

/* The weighted sum of the taps along the resampled axes from number `next` on. */
static mr_value *sum_taps(sampler *self, int next)
{
    mr_unit *unit = self->unit;
    if (next == self->count)
        return mr_view(unit, self->knots, self->shape, self->places);
    const int axis = self->axes[next];
    const mr_type type = mr_value_type(self->knots), real = mr_type_real(type);
    mr_value *at = self->positions[next], *sum = NULL;
    mr_value *extent = mr_literal_integer(unit, mr_value_shape(self->knots).extent[axis]);
    for (int tap = 0; tap <= self->order; tap++) {
        const char *body = mr_format(unit, "return resample_index(a, %d, %d, b, %d);", tap,
                                     self->order, self->mode);
        mr_value *index = mr_formula(unit, MR_I64, body, resample_source, MR_VALUES(at, extent));
        self->places[axis].index = index;
        mr_value *term = index ? sum_taps(self, next + 1) : NULL;
        if (self->mode == MR_CONSTANT || self->mode == GRID_CONSTANT)
            term = mr_formula(unit, type, "return b < 0 ? c : a;", NULL,
                              MR_VALUES(term, index, zeros(unit, type, MR_SCALAR)));
        if (self->order == 0)
            return term;
        body = mr_format(unit, "return resample_weight_%s(a - floor(a), %d, %d);",
                         mr_type_name(real), tap, self->order);
        mr_value *weight = mr_formula(unit, real, body, resample_source, MR_VALUES(at));
        term = MR_EXPR(unit, "a * b", term, weight);
        sum = tap == 0 ? term : MR_EXPR(unit, "a + b", sum, term);
    }
    return sum;
}

mr_value *resample(mr_unit *unit, mr_value *value, mr_shape shape, int count, const int *axes,
                   mr_value *const *positions)
{
    static const int orders[] = {0, 1, 3};
    if (!value)
        return NULL;
    sampler self = {
        unit, orders[mr_choice(unit, "order")], mr_choice(unit, "mode"), value, shape, count, axes};
    if (self.order > 0)
        self.knots = mr_cast(unit, value, mr_type_inexact(mr_value_type(value)));
    if (mr_shape_count(mr_value_shape(value)) == 0)
        return zeros(unit, mr_value_type(self.knots), shape);
    const bool padded = self.order == 3 && (self.mode == MR_NEAREST || self.mode == GRID_CONSTANT);
    const int margin = padded ? MARGIN : 0;
    for (int axis = 0; axis < shape.rank; axis++)
        self.places[axis] = (mr_place){axis, 0, mr_value_shape(value).extent[axis] > 1};
    for (int i = 0; i < count; i++) {
        if (padded)
            self.knots = mr_pad(unit, self.knots, axes[i], margin, margin,
                                self.mode == MR_NEAREST ? MR_NEAREST : MR_CONSTANT);
        if (self.order == 3)
            self.knots = spline_knots(unit, self.knots, axes[i], self.mode);
        const int64_t extent = mr_value_shape(self.knots).extent[axes[i]];
        self.positions[i] = mr_formula(
            unit, MR_F64,
            mr_format(unit, "return resample_position(a + %d, b, %d);", margin, self.mode),
            resample_source, MR_VALUES(positions[i], mr_literal_integer(unit, extent)));
    }
    return sum_taps(&self, 0);
}
