/* The slice unit, and NumPy's index text. */
#include "units/basic/slice.h"

#include <glib.h>

/* The view, as far as the index has been read. */
typedef struct {
    mr_unit *unit;
    const char *attribute;
    mr_shape input, shape;
    mr_place places[MR_MAX_RANK];
    int axis; /* the input's next one */
} slicing;

static bool is_none(const char *text)
{
    return g_str_equal(text, "None") || g_str_equal(text, "newaxis");
}

/* Numbers beyond any extent all mean the same, so they are held where sums cannot overflow. */
static int64_t read_number(slicing *self, char *text, int64_t fallback)
{
    if (!*g_strstrip(text) || is_none(text))
        return fallback;
    char *end;
    const int64_t number = g_ascii_strtoll(text, &end, 10);
    if (*end)
        mr_fail_at(self->unit, self->attribute,
                   "'%s' is not a whole number: an index looks like \"%s\"", text,
                   "10:20, ..., ::-2");
    return CLAMP(number, -2 * MR_MAX_ELEMENTS, 2 * MR_MAX_ELEMENTS);
}

static int add_axis(slicing *self, int64_t extent)
{
    if (self->shape.rank == MR_MAX_RANK)
        mr_fail_at(self->unit, self->attribute, "the result would have more than %d axes",
                   MR_MAX_RANK);
    else
        self->shape.extent[self->shape.rank++] = extent;
    return self->shape.rank - 1;
}

static void add_range(slicing *self, int64_t start, int64_t step, int64_t count)
{
    self->places[self->axis++] = (mr_place){
        .axis = add_axis(self, count),
        .start = count > 0 ? start : 0,
        .step = count > 1 ? step : 1,
    };
}

/* One end of a range, counted from the front and held at most one step outside the axis. */
static int64_t read_end(slicing *self, char *text, int64_t step, bool is_start)
{
    const int64_t extent = self->input.extent[self->axis];
    const int64_t far = (step > 0) == is_start ? -extent - 1 : extent;
    const int64_t end = read_number(self, text, far);
    const int64_t backwards = step < 0;
    return CLAMP(end < 0 ? end + extent : end, -backwards, extent - backwards);
}

static void read_range(slicing *self, const char *text)
{
    g_auto(GStrv) fields = g_strsplit(text, ":", 3);
    const int64_t step = fields[2] ? read_number(self, fields[2], 1) : 1;
    if (step == 0) {
        mr_fail_at(self->unit, self->attribute, "the step in '%s' is zero", text);
        return;
    }
    const int64_t start = read_end(self, fields[0], step, true);
    const int64_t stop = read_end(self, fields[1], step, false);
    const int64_t distance = step > 0 ? stop - start : start - stop;
    add_range(self, start, step, distance > 0 ? (distance - 1) / ABS(step) + 1 : 0);
}

static void read_place(slicing *self, char *text)
{
    const int64_t extent = self->input.extent[self->axis];
    const int64_t place = read_number(self, text, 0);
    if (!*text)
        mr_fail_at(self->unit, self->attribute,
                   "the index has an empty part: write ':' for a whole axis");
    else if (place < -extent || place >= extent)
        mr_fail_at(self->unit, self->attribute, "index %s is out of range for axis %d of %s", text,
                   self->axis, mr_shape_text(self->input).text);
    self->places[self->axis++] = (mr_place){.start = place < 0 ? place + extent : place};
}

static void keep_axes(slicing *self, int count)
{
    for (int i = 0; i < count; i++)
        add_range(self, 0, 1, self->input.extent[self->axis]);
}

/* How many of the input's axes the parts leave out. */
static int count_unnamed(slicing *self, char **parts)
{
    int named = 0, ellipses = 0;
    for (; *parts; parts++) {
        const bool is_ellipsis = g_str_equal(g_strstrip(*parts), "...");
        ellipses += is_ellipsis;
        named += !is_ellipsis && !is_none(*parts);
    }
    if (ellipses > 1)
        mr_fail_at(self->unit, self->attribute, "an index may have only one '...'");
    else if (named > self->input.rank)
        mr_fail_at(self->unit, self->attribute, "the index names %d axes, but the input %s has %d",
                   named, mr_shape_text(self->input).text, self->input.rank);
    return self->input.rank - named;
}

index_range read_index(mr_unit *unit, const char *attribute, int64_t extent)
{
    slicing self = {.unit = unit, .attribute = attribute, .input = MR_SHAPE(extent)};
    g_autofree char *text = g_strstrip(g_strdup(mr_text(unit, attribute)));
    if (strchr(text, ':')) {
        read_range(&self, text);
        return (index_range){self.places[0].start, self.places[0].step, self.shape.extent[0]};
    }
    read_place(&self, text);
    return (index_range){self.places[0].start, 1, 1};
}

static void define_slice(mr_unit *unit)
{
    mr_value *in = mr_input(unit, "in");
    slicing self = {.unit = unit, .attribute = "at", .input = mr_value_shape(in)};
    g_autofree char *text = g_strstrip(g_strdup(mr_text(unit, "at")));
    if (g_str_has_suffix(text, ","))
        text[strlen(text) - 1] = '\0';
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    const int unnamed = count_unnamed(&self, parts);
    for (char **part = parts; *part && !mr_failed(unit); part++) {
        if (g_str_equal(*part, "..."))
            keep_axes(&self, unnamed);
        else if (is_none(*part))
            add_axis(&self, 1);
        else if (strchr(*part, ':'))
            read_range(&self, *part);
        else
            read_place(&self, *part);
    }
    keep_axes(&self, self.input.rank - self.axis);
    mr_output(unit, "out", mr_view(unit, in, self.shape, self.places));
}

const mr_unit_type slice_unit = {
    .name = "slice",
    .help = "A part of an array, by NumPy's basic indexing.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "The array."},
            {"at", MR_TEXT,
             "What goes between NumPy's brackets: whole numbers, ranges, `...` and `None`, as in "
             "`\"10:20, ..., ::-2\"`."},
            {"out", MR_OUTPUT, "The part."},
            {NULL},
        },
    .define = define_slice,
};
