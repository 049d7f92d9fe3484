/* The einsum unit. It contracts two operands at a time, as matrix products wherever they are. */
#include "units/common.h"

/* A label is a number: first the axes of `...` from the last, and then the letters in order. */
enum { FIRST_LETTER = MR_MAX_RANK, LABEL_COUNT = FIRST_LETTER + 52, MOST_OPERANDS = 32 };

typedef uint64_t label_set;

typedef struct {
    int count;
    int at[2 * MR_MAX_RANK];
} label_list;

typedef struct {
    mr_value *value;
    label_list labels;
} operand;

typedef struct {
    mr_unit *unit;
    int count;
    operand operands[MOST_OPERANDS];
    label_list result;
    int64_t extents[LABEL_COUNT];
} contraction;

static label_set set_of(label_list labels)
{
    label_set set = 0;
    for (int axis = 0; axis < labels.count; axis++)
        set |= UINT64_C(1) << labels.at[axis];
    return set;
}

/* `list`, and then those of `labels` that are in `set`. */
static label_list extended(label_list list, label_list labels, label_set set)
{
    for (int axis = 0; axis < labels.count; axis++)
        if ((set & ~set_of(list)) >> labels.at[axis] & 1)
            list.at[list.count++] = labels.at[axis];
    return list;
}

static label_list only(label_list labels, label_set set)
{
    return extended((label_list){0}, labels, set);
}

static int place_of(label_list labels, int label)
{
    int axis = 0;
    while (axis < labels.count && labels.at[axis] != label)
        axis++;
    return axis;
}

static double size_of(const contraction *self, label_set set)
{
    double size = 1;
    for (int label = 0; label < LABEL_COUNT; label++)
        size *= set >> label & 1 ? (double)self->extents[label] : 1;
    return size;
}

/* ---- Reading the subscripts */

static int count_letters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += g_ascii_isalpha(*text);
    return count;
}

static label_list read_labels(mr_unit *unit, const char *text, int unnamed)
{
    label_list labels = {0};
    const char *dots = strstr(text, "...");
    if (count_letters(text) + (dots ? unnamed : 0) > MR_MAX_RANK)
        mr_fail_at(unit, "subscripts", "'%s' has more than %d axes", text, MR_MAX_RANK);
    for (const char *next = text; *next && !mr_failed(unit); next += next == dots ? 3 : 1) {
        for (int label = unnamed - 1; next == dots && label >= 0; label--)
            labels.at[labels.count++] = label;
        if (g_ascii_isalpha(*next))
            labels.at[labels.count++] =
                FIRST_LETTER + (*next < 'a' ? *next - 'A' : *next - 'a' + 26);
        else if (next != dots && *next != ' ')
            mr_fail_at(unit, "subscripts", "'%s' may hold only letters and one '...'", text);
    }
    return labels;
}

static void read_operand(contraction *self, int place, const char *text)
{
    mr_value *value = mr_input_at(self->unit, "in", place);
    const mr_shape shape = mr_value_shape(value);
    const label_list labels =
        read_labels(self->unit, text, MAX(shape.rank - count_letters(text), 0));
    if (labels.count != shape.rank)
        mr_fail_at(self->unit, "subscripts", "'%s' does not fit an array of shape %s", text,
                   mr_shape_text(shape).text);
    for (int axis = 0; axis < shape.rank && !mr_failed(self->unit); axis++) {
        const int64_t extent = shape.extent[axis];
        int64_t *known = &self->extents[labels.at[axis]];
        if ((*known != 1 && extent != 1 && extent != *known) ||
            extent != shape.extent[place_of(labels, labels.at[axis])])
            mr_fail_at(self->unit, "subscripts",
                       "axis %d of '%s', of shape %s, has another extent elsewhere", axis, text,
                       mr_shape_text(shape).text);
        *known = extent == 1 ? *known : extent;
    }
    self->operands[place] = (operand){value, labels};
}

/* Without `->`, it has the axes of `...`, and then the letters that come once. */
static void read_result(contraction *self, const char *text)
{
    label_set seen = 0, repeated = 0;
    for (const operand *each = self->operands; each < self->operands + self->count; each++)
        for (int axis = 0; axis < each->labels.count; axis++) {
            repeated |= seen & UINT64_C(1) << each->labels.at[axis];
            seen |= UINT64_C(1) << each->labels.at[axis];
        }
    const label_set unnamed = seen & ((1U << FIRST_LETTER) - 1);
    g_autoptr(GString) implied = g_string_new("...");
    for (int letter = 0; letter < 52; letter++)
        if ((seen & ~repeated) >> (FIRST_LETTER + letter) & 1)
            g_string_append_c(implied, (char)(letter < 26 ? 'A' + letter : 'a' + letter - 26));
    self->result =
        read_labels(self->unit, text ? text : implied->str, __builtin_popcountll(unnamed));
    const label_set named = set_of(self->result);
    if (named & ~seen || unnamed & ~named || __builtin_popcountll(named) != self->result.count)
        mr_fail_at(self->unit, "subscripts",
                   "the result '%s' may have each of the operands' letters once, and needs their "
                   "'...'",
                   text);
}

static bool read_subscripts(contraction *self)
{
    g_auto(GStrv) sides = g_strsplit(mr_text(self->unit, "subscripts"), "->", 2);
    g_autofree char *left = g_strconcat(sides[0] ? sides[0] : "", ",", NULL);
    g_auto(GStrv) parts = g_strsplit(left, ",", -1);
    if (self->count > MOST_OPERANDS)
        mr_fail_at(self->unit, "in", "there may be at most %d operands", MOST_OPERANDS);
    if ((int)g_strv_length(parts) - 1 != self->count)
        mr_fail_at(self->unit, "subscripts", "the subscripts are for %u operands, but there are %d",
                   g_strv_length(parts) - 1, self->count);
    for (int label = 0; label < LABEL_COUNT; label++)
        self->extents[label] = 1;
    for (int place = 0; place < self->count && !mr_failed(self->unit); place++)
        read_operand(self, place, parts[place]);
    if (!mr_failed(self->unit))
        read_result(self, sides[0] ? sides[1] : NULL);
    return !mr_failed(self->unit);
}

/* ---- Contracting */

/* With an axis for each of `labels`, of extent 1 where the operand has none. A label that comes
 * twice takes the diagonal, and one that is not wanted has the extent 1. */
static mr_value *arranged(const contraction *self, operand from, label_list labels)
{
    if (labels.count > MR_MAX_RANK) {
        mr_fail(self->unit, "a partial result would have more than %d axes", MR_MAX_RANK);
        return NULL;
    }
    mr_shape shape = {labels.count};
    for (int axis = 0; axis < labels.count; axis++)
        shape.extent[axis] =
            set_of(from.labels) >> labels.at[axis] & 1 ? self->extents[labels.at[axis]] : 1;
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; from.value && axis < from.labels.count; axis++) {
        const int to = place_of(labels, from.labels.at[axis]);
        if (to < labels.count && place_of(from.labels, from.labels.at[axis]) < axis)
            places[axis].index = mr_coordinate(self->unit, shape, to);
        else if (to < labels.count)
            places[axis] = (mr_place){.axis = to, .step = 1};
    }
    return mr_view(self->unit, from.value, shape, places);
}

/* The labels of the result, and of all operands but two. */
static label_set needed_beyond(const contraction *self, int first, int second)
{
    label_set set = set_of(self->result);
    for (int place = 0; place < self->count; place++)
        set |= place == first || place == second ? 0 : set_of(self->operands[place].labels);
    return set;
}

/* Takes diagonals, and drops the axes that broadcast. */
static operand tidied(const contraction *self, operand from)
{
    label_set full = 0;
    for (int axis = 0; axis < from.labels.count; axis++)
        if (mr_value_shape(from.value).extent[axis] == self->extents[from.labels.at[axis]])
            full |= UINT64_C(1) << from.labels.at[axis];
    const label_list labels = only(from.labels, full);
    return (operand){arranged(self, from, labels), labels};
}

static operand summed(const contraction *self, operand from, label_set needed)
{
    unsigned axes = 0;
    for (int axis = 0; axis < from.labels.count; axis++)
        axes |= (unsigned)(~needed >> from.labels.at[axis] & 1) << axis;
    if (!axes)
        return from;
    const label_list labels = only(from.labels, needed);
    from.value = mr_fold(self->unit, MR_FOLD_SUM, axes,
                         mr_cast(self->unit, from.value, sum_type(mr_value_type(from.value))));
    return (operand){arranged(self, from, labels), labels};
}

/* [batch..., rows, columns] */
static mr_value *as_matrices(const contraction *self, operand from, label_list batch,
                             label_list rows, label_list columns)
{
    mr_value *value = arranged(self, from, extended(extended(batch, rows, ~0ULL), columns, ~0ULL));
    mr_shape shape = mr_value_shape(value);
    if (batch.count + 3 > MR_MAX_RANK)
        mr_fail(self->unit, "a product may have at most %d batch axes", MR_MAX_RANK - 3);
    if (mr_failed(self->unit))
        return NULL;
    shape.rank = batch.count + 2;
    shape.extent[batch.count] = (int64_t)size_of(self, set_of(rows));
    shape.extent[batch.count + 1] = (int64_t)size_of(self, set_of(columns));
    return mr_reshape(self->unit, value, shape);
}

static operand contracted(const contraction *self, operand a, operand b, label_set needed)
{
    mr_unit *unit = self->unit;
    const label_set shared = set_of(a.labels) & set_of(b.labels);
    const label_list batch = only(a.labels, shared & needed),
                     inner = only(a.labels, shared & ~needed);
    const label_list rows = only(a.labels, ~shared), columns = only(b.labels, ~shared);
    const label_list both = extended(a.labels, b.labels, ~0ULL);
    const bool are_integers =
        mr_type_is_integer(mr_value_type(a.value)) && mr_type_is_integer(mr_value_type(b.value));
    if (!inner.count || (!rows.count && !columns.count)) {
        mr_value *product =
            MR_EXPR(unit, "a * b", arranged(self, a, both), arranged(self, b, both));
        return product ? summed(self, (operand){product, both}, needed) : (operand){0};
    }
    const label_list labels = extended(extended(batch, rows, ~0ULL), columns, ~0ULL);
    mr_shape shape = {MIN(labels.count, MR_MAX_RANK)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extent[axis] = self->extents[labels.at[axis]];
    if (labels.count > MR_MAX_RANK)
        mr_fail(unit, "a partial result would have more than %d axes", MR_MAX_RANK);
    mr_value *product = MR_EXPR(
        unit, are_integers ? "sum(a[..., None] * b[..., None, :, :], -2)" : "a @ b",
        as_matrices(self, a, batch, rows, inner), as_matrices(self, b, batch, inner, columns));
    return (operand){mr_reshape(unit, product, shape), labels};
}

/* The pair whose contraction leaves the fewest elements in all. */
static void contract_best_pair(contraction *self)
{
    int first = 0, second = 1;
    double least = G_MAXDOUBLE;
    for (int a = 0; a < self->count; a++)
        for (int b = a + 1; b < self->count; b++) {
            const label_set left = set_of(self->operands[a].labels);
            const label_set right = set_of(self->operands[b].labels);
            const double growth = size_of(self, (left | right) & needed_beyond(self, a, b)) -
                                  size_of(self, left) - size_of(self, right);
            if (growth < least) {
                least = growth;
                first = a;
                second = b;
            }
        }
    self->operands[first] = contracted(self, self->operands[first], self->operands[second],
                                       needed_beyond(self, first, second));
    self->operands[second] = self->operands[--self->count];
}

static void define_einsum(mr_unit *unit)
{
    contraction self = {unit, mr_count(unit, "in")};
    if (!read_subscripts(&self))
        return;
    for (int place = 0; place < self.count; place++)
        self.operands[place] = tidied(&self, self.operands[place]);
    for (int place = 0; place < self.count; place++)
        self.operands[place] =
            summed(&self, self.operands[place], needed_beyond(&self, place, place));
    while (self.count > 1 && !mr_failed(unit))
        contract_best_pair(&self);
    if (!mr_failed(unit))
        mr_output(unit, "out", arranged(&self, self.operands[0], self.result));
}

const mr_unit_type einsum_unit = {
    .name = "einsum",
    .help = "Sums of products, in Einstein's notation. As `numpy.einsum` with `optimize`: it takes "
            "two operands at a time, and `matmul` multiplies floats.",
    .attributes =
        (const mr_attribute[]){
            {"subscripts", MR_TEXT,
             "A letter for each axis of each operand, and after `->` of the result, as in "
             "`\"ij,jk->ik\"`. `...` stands for axes that broadcast."},
            {"in", MR_INPUTS, "Up to 32 operands."},
            {"out", MR_OUTPUT, "The result. Sums and products of integers are `i64`."},
            {NULL},
        },
    .define = define_einsum,
};
