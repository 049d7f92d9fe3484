/* NumPy's indexing, as one view. */
#include "engine/expr/index.h"

#include "engine/expr/constant.h"

#include <inttypes.h>
#include <math.h>

/* The view, as far as the subscripts have been read. */
typedef struct {
    mr_unit *unit;
    node *value;
    node *const *operands; /* those not yet taken */
    mr_shape shape;
    mr_place places[MR_MAX_RANK];
    int axis; /* the value's next one */

    /* Arrays of indices broadcast to one shape, whose axes stand together in the result. */
    mr_shape picks;
    int first_pick;      /* the result's axis where they start, or -1 */
    bool picks_go_first; /* something else stands between them */
} indexer;

static bool is_range(char letter)
{
    return g_ascii_isdigit(letter);
}

static int operand_count(char letter)
{
    return is_range(letter) ? __builtin_popcount(letter - SUBSCRIPT_RANGE)
                            : letter == SUBSCRIPT_INDEX;
}

static int add_axis(indexer *self, int64_t extent)
{
    if (self->shape.rank == MR_MAX_RANK)
        mr_fail(self->unit, "the result would have more than %d axes", MR_MAX_RANK);
    else
        self->shape.extent[self->shape.rank++] = extent;
    return self->shape.rank - 1;
}

static void add_range(indexer *self, int64_t start, int64_t step, int64_t count)
{
    self->places[self->axis++] = (mr_place){
        .axis = add_axis(self, count),
        .start = count > 0 ? start : 0,
        .step = count > 1 ? step : 1,
    };
}

static void keep_axes(indexer *self, int count)
{
    for (int kept = 0; kept < count; kept++)
        add_range(self, 0, 1, self->value->shape.extent[self->axis]);
}

/* A power is a float, so a whole one will do. Numbers beyond any extent all mean the same, and are
 * held where sums cannot overflow. */
static bool find_whole(const node *value, int64_t *whole)
{
    const mr_array *known = mr_value_known(value);
    if (!known || known->shape.rank || mr_type_is_complex(known->type) || known->type == MR_BOOL)
        return false;
    const double number = mr_array_real(known, 0);
    if (number != floor(number))
        return false;
    *whole = (int64_t)CLAMP(number, -2.0 * MR_MAX_ELEMENTS, 2.0 * MR_MAX_ELEMENTS);
    return true;
}

static int64_t whole_or(indexer *self, const node *given, int64_t fallback)
{
    if (given && !find_whole(given, &fallback))
        mr_fail(self->unit, mr_value_known(given)
                                ? "a range takes whole numbers, one at each place; divide with //"
                                : "a range must be known when the workflow loads; for n elements "
                                  "from a place that is not, write x[start + arange(n)]");
    return fallback;
}

/* One end of a range, counted from the front and held at most one step outside the axis. */
static int64_t end_of(indexer *self, const node *given, int64_t step, bool is_start)
{
    const int64_t extent = self->value->shape.extent[self->axis];
    const int64_t end = whole_or(self, given, (step > 0) == is_start ? -extent - 1 : extent);
    const int64_t backwards = step < 0;
    return CLAMP(end < 0 ? end + extent : end, -backwards, extent - backwards);
}

static void read_range(indexer *self, int given)
{
    const node *fields[3];
    for (int field = 0; field < 3; field++)
        fields[field] = given >> field & 1 ? *self->operands++ : NULL;
    const int64_t step = whole_or(self, fields[2], 1);
    if (step == 0) {
        mr_fail(self->unit, "the step of a range is zero");
        return;
    }
    const int64_t start = end_of(self, fields[0], step, true);
    const int64_t stop = end_of(self, fields[1], step, false);
    const int64_t distance = step > 0 ? stop - start : start - stop;
    add_range(self, start, step, distance > 0 ? (distance - 1) / ABS(step) + 1 : 0);
}

static void place_picks(indexer *self)
{
    self->first_pick = self->shape.rank;
    for (int axis = 0; axis < self->picks.rank; axis++)
        add_axis(self, self->picks.extent[axis]);
}

/* Indices from the front, which fail the run if they are outside the axis. */
static node *checked_indices(const indexer *self, node *indices)
{
    mr_unit *unit = self->unit;
    const mr_shape shape = self->value->shape;
    node *extent = self->axis ? mr_varying(unit, mr_literal_integer(unit, shape.extent[self->axis]))
                              : mr_length(unit, self->value);
    if (node_count(indices) && (!mr_type_is_integer(indices->type) || indices->type == MR_BOOL))
        mr_fail(unit, "the indices are %s, but must be integers%s", mr_type_name(indices->type),
                indices->type == MR_BOOL ? "; to apply a mask, write where(mask, x, 0)"
                                         : ": cast with i64()");
    if (mr_shape_count(self->picks) && !shape.extent[self->axis])
        mr_fail(unit, "axis %d of %s has nothing to take", self->axis, mr_shape_text(shape).text);
    indices = mr_cast(unit, indices, MR_I64);
    return mr_checked(unit, MR_EXPR(unit, "where(a < 0, a + b, a)", indices, extent),
                      MR_EXPR(unit, "a >= -b and a < b", indices, extent),
                      mr_format(unit, "an index is out of range for axis %d of %s", self->axis,
                                mr_shape_text(shape).text));
}

static void read_place(indexer *self)
{
    node *given = *self->operands++;
    const int64_t extent = self->value->shape.extent[self->axis];
    int64_t place;
    if (self->first_pick < 0)
        place_picks(self);
    if (!find_whole(given, &place) || (self->axis == 0 && self->value->length))
        self->places[self->axis].index = checked_indices(self, given);
    else if (place >= -extent && place < extent)
        self->places[self->axis].start = place < 0 ? place + extent : place;
    else
        mr_fail(self->unit, "index %s is out of range for axis %d of %s",
                mr_array_text(mr_value_known(given), 0).text, self->axis,
                mr_shape_text(self->value->shape).text);
    self->axis++;
}

/* Finds the shape of the picks. Gives how many of the value's axes the subscripts leave out. */
static int survey(indexer *self, const char *subscripts)
{
    node *const *operand = self->operands;
    const char *last_pick = NULL;
    int named = 0, ellipses = 0;
    for (const char *letter = subscripts; *letter; operand += operand_count(*letter++)) {
        ellipses += *letter == SUBSCRIPT_ELLIPSIS;
        named += *letter == SUBSCRIPT_INDEX || is_range(*letter);
        if (*letter != SUBSCRIPT_INDEX)
            continue;
        self->picks_go_first |= last_pick && last_pick != letter - 1;
        last_pick = letter;
        if (!mr_shape_broadcast(self->picks, (*operand)->shape, &self->picks))
            mr_fail(self->unit, "the indices' shapes %s and %s do not broadcast",
                    mr_shape_text(self->picks).text, mr_shape_text((*operand)->shape).text);
    }
    const mr_shape input = self->value->shape;
    if (ellipses > 1)
        mr_fail(self->unit, "an index may have only one '...'");
    else if (named > input.rank)
        mr_fail(self->unit, "the index names %d %s, but the array %s has %d", named,
                named == 1 ? "axis" : "axes", mr_shape_text(input).text, input.rank);
    return input.rank - named;
}

/* Gives each array of indices the result's axes, so that it broadcasts against them. */
static void spread_picks(indexer *self)
{
    for (int axis = 0; axis < self->value->shape.rank; axis++) {
        node *index = self->places[axis].index;
        if (!index)
            continue;
        mr_shape spread = self->shape;
        const int first = self->first_pick + self->picks.rank - index->shape.rank;
        for (int own = -first; own < spread.rank - first; own++)
            spread.extent[first + own] =
                own >= 0 && own < index->shape.rank ? index->shape.extent[own] : 1;
        self->places[axis].index = mr_reshape(self->unit, index, spread);
    }
}

/* A part of a constant is one too, so that settings can use x.shape[0] and $size[:2]. */
static node *part_of_constant(const indexer *self)
{
    const node *whole = self->value;
    node *made = constant_begin(self->unit, whole->type, self->shape, constant_is_literal(whole));
    if (!made)
        return NULL;
    const int64_t count = node_count(made);
    for (int64_t index = 0; index < count; index++) {
        int64_t from = 0;
        for (int axis = 0; axis < whole->shape.rank; axis++) {
            const mr_place *place = &self->places[axis];
            const int64_t along =
                place->step
                    ? index / mr_shape_span(made->shape, place->axis + 1, made->shape.rank) %
                          made->shape.extent[place->axis]
                    : 0;
            from = from * whole->shape.extent[axis] + place->start + place->step * along;
        }
        element_put(constant_elements(made), index, element_get(constant_elements(whole), from));
    }
    return constant_judge(constant_finish(made), whole->is_wide);
}

node *index_apply(mr_unit *unit, node *value, const char *subscripts, node *const *operands)
{
    indexer self = {unit, value, operands, .first_pick = -1};
    const int unnamed = survey(&self, subscripts);
    if (self.picks_go_first)
        place_picks(&self);
    for (const char *letter = subscripts; *letter && !mr_failed(unit); letter++) {
        if (*letter == SUBSCRIPT_ELLIPSIS)
            keep_axes(&self, unnamed);
        else if (*letter == SUBSCRIPT_NEW_AXIS)
            add_axis(&self, 1);
        else if (*letter == SUBSCRIPT_INDEX)
            read_place(&self);
        else
            read_range(&self, *letter - SUBSCRIPT_RANGE);
    }
    keep_axes(&self, value->shape.rank - self.axis);
    if (mr_failed(unit))
        return NULL;
    bool is_known = value->kind == NODE_CONSTANT;
    for (int axis = 0; axis < value->shape.rank; axis++)
        is_known &= !self.places[axis].index;
    if (is_known)
        return part_of_constant(&self);
    spread_picks(&self);
    return mr_view(unit, value, self.shape, self.places);
}
