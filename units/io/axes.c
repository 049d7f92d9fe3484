/* Axis names and voxel sizes: as plain attributes, and as microscopy's formats have them. */
#include "units/io/format.h"

#include <math.h>

/* The short name of a unit, OME-Zarr's, and others that files have. */
static const char *const unit_names[][7] = {
    {"um", "micrometer", "micron", "microns", "\u00b5m", "\u03bcm", "\\u00B5m"},
    {"angstrom", "angstrom", "\u00c5", "\u212b", "\\u00C5", "\\u212B"},
    {"pm", "picometer"},
    {"nm", "nanometer"},
    {"mm", "millimeter"},
    {"cm", "centimeter"},
    {"m", "meter"},
    {"km", "kilometer"},
    {"ns", "nanosecond"},
    {"us", "microsecond", "\u00b5s"},
    {"ms", "millisecond"},
    {"s", "second", "sec"},
    {"min", "minute"},
    {"h", "hour"},
};

static const char *unit_as(const char *unit, int column)
{
    for (size_t row = 0; unit && row < G_N_ELEMENTS(unit_names); row++)
        for (size_t place = 0; place < G_N_ELEMENTS(*unit_names); place++)
            if (g_strcmp0(unit, unit_names[row][place]) == 0)
                return unit_names[row][column];
    return unit;
}

const char *unit_in_full(const char *unit)
{
    return unit_as(unit, 1);
}

mr_axis axis_of(const char *name, double spacing, const char *unit)
{
    mr_axis axis = {.spacing = isfinite(spacing) && spacing > 0 ? spacing : 0};
    unit = unit_as(unit, 0);
    if (name && strlen(name) < sizeof axis.name)
        g_strlcpy(axis.name, name, sizeof axis.name);
    if (unit && axis.spacing > 0 && strlen(unit) < sizeof axis.unit)
        g_strlcpy(axis.unit, unit, sizeof axis.unit);
    return axis;
}

/* A list is for the last axes. */
static JsonNode *trailing_item(JsonNode *list, int rank, int axis)
{
    const int64_t place = (int64_t)note_count(list) - rank + axis;
    return place >= 0 && note_count(list) <= (guint)rank ? note_item(list, (guint)place) : NULL;
}

static bool is_spatial(const mr_axis *axes, int rank, int axis)
{
    const char *name = axes[axis].name;
    return *name ? !name[1] && strchr("xyzXYZ", *name) : axis >= rank - 3;
}

void axes_from_notes(JsonObject *notes, int rank, mr_axis *axes)
{
    JsonNode *sizes = notes_get(notes, "voxel_size"), *units = notes_get(notes, "voxel_unit");
    for (int axis = 0; axis < rank; axis++) {
        const char *name = note_text(trailing_item(notes_get(notes, "axis_names"), rank, axis));
        if (name)
            axes[axis] = axis_of(name, axes[axis].spacing, axes[axis].unit);
        const bool takes_single = is_spatial(axes, rank, axis);
        const double size = note_number(
            note_count(sizes) || !takes_single ? trailing_item(sizes, rank, axis) : sizes, -1);
        const bool is_time = g_ascii_strcasecmp(axes[axis].name, "t") == 0;
        const char *unit = note_text(note_count(units) || is_time || (size < 0 && !takes_single)
                                         ? trailing_item(units, rank, axis)
                                         : units);
        axes[axis] = axis_of(axes[axis].name, size < 0 ? axes[axis].spacing : size,
                             unit || size >= 0 ? unit : axes[axis].unit);
    }
}

void axes_to_notes(JsonObject *notes, int rank, const mr_axis *axes)
{
    g_autoptr(JsonArray) names = json_array_new(), sizes = json_array_new();
    g_autoptr(JsonArray) units = json_array_new();
    bool has_name = false, has_unit = false;
    for (const mr_axis *axis = axes; axis < axes + rank; axis++) {
        has_name |= *axis->name != '\0';
        has_unit |= *axis->unit != '\0';
        json_array_add_element(names, note_of_text(axis->name));
        if (axis->spacing == 0 && json_array_get_length(sizes) == 0)
            continue;
        json_array_add_double_element(sizes, axis->spacing);
        json_array_add_element(units, note_of_text(axis->unit));
    }
    if (has_name && !notes_get(notes, "axis_names"))
        json_object_set_array_member(notes, "axis_names", json_array_ref(names));
    if (json_array_get_length(sizes) && !notes_get(notes, "voxel_size"))
        json_object_set_array_member(notes, "voxel_size", json_array_ref(sizes));
    if (has_unit && !notes_get(notes, "voxel_unit"))
        json_object_set_array_member(notes, "voxel_unit", json_array_ref(units));
}

double axis_micrometres(const mr_axis *axis)
{
    static const struct {
        const char *unit;
        double micrometres;
    } lengths[] = {{"pm", 1e-6}, {"angstrom", 1e-4}, {"nm", 1e-3}, {"um", 1},
                   {"mm", 1e3},  {"cm", 1e4},        {"m", 1e6}};
    for (size_t place = 0; place < G_N_ELEMENTS(lengths); place++)
        if (g_str_equal(axis->unit, lengths[place].unit))
            return axis->spacing * lengths[place].micrometres;
    return 0;
}

static char letter_of(const char *name)
{
    static const char *const words[][2] = {{"time", "t"}, {"channel", "c"}, {"s", "c"}};
    for (size_t place = 0; place < G_N_ELEMENTS(words); place++)
        if (g_ascii_strcasecmp(name, words[place][0]) == 0)
            return *words[place][1];
    return *name && name[1] ? (char)'?' : g_ascii_tolower(*name);
}

bool microscope_letters(const mr_axis *axes, int rank, char *letters, GError **error)
{
    if (rank < 2 || rank > 5)
        return file_fail(error, "an image has 2 to 5 axes, of t, c, z, y and x");
    g_autoptr(GString) shown = g_string_new(NULL);
    for (int axis = 0; axis < rank; axis++) {
        letters[axis] = letter_of(axes[axis].name);
        if (!letters[axis])
            letters[axis] = "zyx"[MAX(axis + 3 - rank, 0)];
        g_string_append_printf(shown, "%s%s", axis ? ", " : "",
                               *axes[axis].name ? axes[axis].name : "unnamed");
    }
    letters[rank] = '\0';
    bool is_right = strspn(letters, "tcz") == (size_t)rank - 2 && g_str_has_suffix(letters, "yx");
    for (int axis = 0; axis < rank; axis++)
        is_right &= !strchr(letters + axis + 1, letters[axis]);
    if (!is_right && *axes[rank - 1].name && letters[rank - 1] == 'c')
        return file_fail(error, "its channels must come before y and x; move them there, as in "
                                "moveaxis(image, -1, -3)");
    return is_right || file_fail(error,
                                 "an image has some of the axes t, c and z, and then y and x, but "
                                 "these are %s; name them, as in `axes: %s`, or transpose",
                                 shown->str, &"tczyx"[5 - rank]);
}

bool letters_follow(const char *letters, const char *order)
{
    for (; *letters && order; letters++)
        order = strchr(order, *letters);
    return order != NULL;
}

double single_digits(double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.6g", number), NULL);
}
