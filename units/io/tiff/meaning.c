/* Reading what a TIFF file says of its axes, and its attributes. */
#include "units/io/tiff/reading.h"

#include <math.h>

static double spacing_of(TIFF *library, uint32_t tag, double scale)
{
    float resolution = 0;
    TIFFGetField(library, tag, &resolution);
    return resolution > 0 ? single_digits(scale / resolution) : 0;
}

static void add_imagej_notes(const char *description, JsonObject *notes)
{
    g_autofree char *valid = g_utf8_make_valid(description, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *sign = strchr(*line, '=');
        if (!sign)
            continue;
        *sign = '\0';
        json_object_set_member(notes, *line, note_of_word(sign + 1));
    }
}

static const char *imagej_unit(JsonObject *notes, const char *name, const char *fallback)
{
    const char *unit = note_text(notes_get(notes, name));
    return !unit ? fallback : g_str_has_prefix(unit, "pixel") ? NULL : unit;
}

static void name_imagej_axes(TIFF *library, JsonObject *notes, int rank, mr_axis *axes,
                             mr_axis *page)
{
    const char *unit = imagej_unit(notes, "unit", NULL);
    const double x = spacing_of(library, TIFFTAG_XRESOLUTION, 1);
    const double y = spacing_of(library, TIFFTAG_YRESOLUTION, 1);
    const bool is_calibrated = unit || x != 1 || y != 1;
    page[0] = axis_of("y", is_calibrated ? y : 0, imagej_unit(notes, "yunit", unit));
    page[1] = axis_of("x", is_calibrated ? x : 0, unit);
    for (mr_axis *axis = axes; axis < axes + rank; axis++) {
        if (*axis->name == 'z')
            *axis = axis_of("z", fabs(note_number(notes_get(notes, "spacing"), 0)),
                            imagej_unit(notes, "zunit", unit));
        if (*axis->name == 't')
            *axis = axis_of("t", note_number(notes_get(notes, "finterval"), 0),
                            imagej_unit(notes, "tunit", "s"));
    }
}

/* tifffile has Q and I for axes of which it knows nothing. */
static void take_shaped(const char *description, file_reader *reader)
{
    g_autoptr(JsonObject) notes = notes_parse_object(description, NULL);
    const char *letters = note_text(notes_get(notes, "axes"));
    for (int axis = 0; letters && strlen(letters) == (size_t)reader->shape.rank && letters[axis];
         axis++)
        if (g_ascii_isalpha(letters[axis]) && !strchr("QI", letters[axis]))
            reader->axes[axis].name[0] = g_ascii_tolower(letters[axis]);
    notes_add(reader->notes, notes);
    json_object_remove_member(reader->notes, "shape");
    json_object_remove_member(reader->notes, "axes");
    axes_from_notes(notes, reader->shape.rank, reader->axes);
}

void tiff_take_meaning(const tiff_source *source, const tiff_series *series,
                       const tiff_stack *stack, file_reader *reader)
{
    const tiff_run *run = &g_array_index(series->runs, tiff_run, 0);
    const tiff_directory *first = directory_at(source, series->is_ome ? 0 : run->first);
    TIFF *library = source->file.library;
    mr_axis page[3] = {series->row, series->column, axis_of("s", 0, NULL)};
    uint16_t unit = RESUNIT_NONE;
    memcpy(reader->axes, series->axes, sizeof reader->axes);
    notes_add(reader->notes, series->notes);
    const bool has_tags = !series->is_ome && TIFFSetSubDirectory(library, first->offset);
    if (has_tags && tiff_is_imagej(source->description)) {
        add_imagej_notes(source->description, reader->notes);
        name_imagej_axes(library, reader->notes, reader->shape.rank, reader->axes, page);
    } else if (has_tags && TIFFGetField(library, TIFFTAG_RESOLUTIONUNIT, &unit) &&
               unit == RESUNIT_CENTIMETER) {
        /* Dots to the inch are for printers. */
        page[0] = axis_of(NULL, spacing_of(library, TIFFTAG_YRESOLUTION, 1e4), "um");
        page[1] = axis_of(NULL, spacing_of(library, TIFFTAG_XRESOLUTION, 1e4), "um");
    }
    for (int place = 0; place < (*page[0].name ? 3 : 2); place++) {
        const int axis = stack->layout.axes[(place + stack->layout.planes_first) % 3];
        if (axis >= 0)
            reader->axes[axis] = page[place];
    }
    if (first->description && (series->is_shaped || series->pages == 1) && !series->is_ome)
        take_shaped(first->description, reader);
}
