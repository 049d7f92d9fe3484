/* Describing an array that is written as TIFF: for tifffile, for OME, or for ImageJ. */
#include "units/io/tiff/writing.h"

#include <inttypes.h>

static mr_short_text digits_of(double number)
{
    return mr_array_text(&(mr_array){MR_F64, MR_SCALAR, &number}, 0);
}

static char *shaped_description(const file_writer *writer)
{
    char letters[MR_MAX_RANK + 1] = "";
    for (int axis = 0; axis < writer->shape.rank; axis++) {
        const char *name = writer->axes[axis].name;
        letters[axis] = g_ascii_isalpha(*name) && !name[1] ? g_ascii_toupper(*name) : (char)'Q';
    }
    g_autoptr(JsonObject) all = json_object_new(), notes = file_notes(writer);
    json_object_set_member(all, "shape", note_of_shape(writer->shape));
    if (letters[strspn(letters, "Q")])
        json_object_set_string_member(all, "axes", letters);
    notes_add(all, notes);
    return notes_print_object(all);
}

/* An array as microscopes have it. */
typedef struct {
    char letters[MR_MAX_RANK + 1]; /* as stored */
    int64_t t, c, z;
    mr_axis time, depth, row, column;
    page_layout layout;
    JsonObject *notes;
} hyperstack;

static int64_t take_axis(const file_writer *writer, const char *letters, char letter, mr_axis *axis)
{
    const char *found = strchr(letters, letter);
    if (found && axis)
        *axis = writer->axes[found - letters];
    return found ? writer->shape.extent[found - letters] : 1;
}

static bool take_hyperstack(const file_writer *writer, hyperstack *self, GError **error)
{
    self->layout = tiff_layout_of(writer);
    if (!microscope_letters(writer->axes, self->layout.row_axis + 2, self->letters, error))
        return false;
    self->t = take_axis(writer, self->letters, 't', &self->time);
    self->c = take_axis(writer, self->letters, 'c', NULL);
    self->z = take_axis(writer, self->letters, 'z', &self->depth);
    take_axis(writer, self->letters, 'y', &self->row);
    take_axis(writer, self->letters, 'x', &self->column);
    notes_add(self->notes, writer->attributes);
    if (writer->record)
        json_object_set_object_member(self->notes, RECORD_NAME, json_object_ref(writer->record));
    return true;
}

/* A TIFF description is ASCII. */
static void put_xml(GString *xml, const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar letter = g_utf8_get_char(text);
        const bool is_plain = letter >= ' ' && letter <= '~' && !strchr("<>&\"", (int)letter);
        g_string_append_printf(xml, is_plain ? "%c" : "&#%u;", letter);
    }
}

/* OME takes a size without a unit for micrometres or seconds. */
static void put_ome_size(GString *xml, const char *name, const mr_axis *axis)
{
    static const char *const units[][2] = {
        {"um", "\u00b5m"},
        {"angstrom", "\u00c5"},
        {"us", "\u00b5s"},
        {"pm"},
        {"nm"},
        {"mm"},
        {"cm"},
        {"m"},
        {"km"},
        {"ns"},
        {"ms"},
        {"s"},
        {"min"},
        {"h"},
    };
    const char *unit = *name == 'P' ? "reference frame" : NULL;
    for (size_t place = 0; place < G_N_ELEMENTS(units); place++)
        if (g_str_equal(axis->unit, units[place][0]))
            unit = units[place][units[place][1] != NULL];
    if (axis->spacing == 0 || !unit)
        return;
    g_string_append_printf(xml, " %s=\"%s\" %sUnit=\"", name, digits_of(axis->spacing).text, name);
    put_xml(xml, unit);
    g_string_append_c(xml, '"');
}

static void put_ome_notes(GString *xml, JsonObject *notes)
{
    g_autoptr(GList) names = json_object_get_members(notes);
    g_string_append(xml, "<StructuredAnnotations><MapAnnotation ID=\"Annotation:0\"><Value>");
    for (const GList *name = names; name; name = name->next) {
        g_autofree char *word = note_word(notes_get(notes, name->data));
        put_xml(g_string_append(xml, "<M K=\""), name->data);
        put_xml(g_string_append(xml, "\">"), word);
        g_string_append(xml, "</M>");
    }
    g_string_append(xml, "</Value></MapAnnotation></StructuredAnnotations>");
}

static char *ome_description(const file_writer *writer, const hyperstack *self, GError **error)
{
    static const char *const types[MR_TYPE_COUNT] = {
        [MR_BOOL] = "bit",
        [MR_U8] = "uint8",
        [MR_I8] = "int8",
        [MR_U16] = "uint16",
        [MR_I16] = "int16",
        [MR_U32] = "uint32",
        [MR_I32] = "int32",
        [MR_F32] = "float",
        [MR_F64] = "double",
        [MR_C64] = "complex",
        [MR_C128] = "double-complex",
    };
    if (!types[writer->type]) {
        file_fail(error, "OME-TIFF has no %s; cast it, as in %s(...)", mr_type_name(writer->type),
                  writer->type == MR_F16 ? "f32" : "i32");
        return NULL;
    }
    const page_layout *layout = &self->layout;
    GString *xml =
        g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
                     "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\">"
                     "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"XY");
    for (int axis = layout->row_axis - 1; axis >= 0; axis--)
        g_string_append_c(xml, g_ascii_toupper(self->letters[axis]));
    for (const char *letter = "czt"; *letter; letter++)
        if (!strchr(self->letters, *letter))
            g_string_append_c(xml, g_ascii_toupper(*letter));
    g_string_append_printf(xml,
                           "\" Type=\"%s\" SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64
                           "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64 "\" SizeT=\"%" PRId64 "\"%s",
                           types[writer->type], layout->width, layout->height, self->z,
                           self->c * layout->samples, self->t,
                           layout->samples > 1 ? " Interleaved=\"true\"" : "");
    put_ome_size(xml, "PhysicalSizeX", &self->column);
    put_ome_size(xml, "PhysicalSizeY", &self->row);
    put_ome_size(xml, "PhysicalSizeZ", &self->depth);
    put_ome_size(xml, "TimeIncrement", &self->time);
    g_string_append_c(xml, '>');
    for (int64_t channel = 0; channel < self->c; channel++)
        g_string_append_printf(
            xml, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%" PRId64 "\"/>", channel,
            layout->samples);
    const bool has_notes = json_object_get_size(self->notes) > 0;
    g_string_append_printf(xml,
                           "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels>%s</Image>",
                           layout->pages, has_notes ? "<AnnotationRef ID=\"Annotation:0\"/>" : "");
    if (has_notes)
        put_ome_notes(xml, self->notes);
    return g_string_free(g_string_append(xml, "</OME>"), FALSE);
}

static void put_imagej_unit(GString *text, const char *key, const char *unit)
{
    if (*unit && g_str_is_ascii(unit) && !strchr(unit, '\n'))
        g_string_append_printf(text, "%s=%s\n", key,
                               g_str_equal(unit, "um")  ? "micron"
                               : g_str_equal(unit, "s") ? "sec"
                                                        : unit);
}

static bool put_imagej_notes(GString *text, JsonObject *notes, GError **error)
{
    static const char *const own[] = {"ImageJ", "images", "channels",  "slices",     "frames",
                                      "order",  "mode",   "spacing",   "unit",       "yunit",
                                      "zunit",  "tunit",  "finterval", "hyperstack", NULL};
    g_autoptr(GList) names = json_object_get_members(notes);
    for (const GList *each = names; each; each = each->next) {
        const char *name = each->data;
        g_autofree char *word = note_word(notes_get(notes, name));
        if (g_strv_contains(own, name) || !g_str_is_ascii(name) || strpbrk(name, "=: \n\r\\"))
            return file_fail(error, "an ImageJ file cannot have an attribute called '%s'", name);
        g_string_append_printf(text, "%s=%s\n", name, word);
    }
    return true;
}

static char *imagej_description(const file_writer *writer, const hyperstack *self, GError **error)
{
    const mr_type type = writer->type;
    if (self->layout.samples > 1 ? type != MR_U8 || self->layout.samples != 3
                                 : type != MR_U8 && type != MR_U16 && type != MR_F32)
        file_fail(error, "ImageJ has u8, u16 and f32, and three colours of u8; cast the array");
    if (!letters_follow(self->letters, "tzcyx"))
        file_fail(error,
                  "ImageJ's axes come in the order tzcyx, not %s; transpose the array, or "
                  "write a .ome.tif file",
                  self->letters);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text,
                           "ImageJ=1.11a\nimages=%" PRId64 "\nchannels=%" PRId64 "\nslices=%" PRId64
                           "\nframes=%" PRId64 "\nhyperstack=true\n%s",
                           self->layout.pages, self->c, self->z, self->t,
                           self->layout.samples == 1 ? "mode=grayscale\n" : "");
    put_imagej_unit(text, "unit", self->column.unit);
    if (!g_str_equal(self->row.unit, self->column.unit))
        put_imagej_unit(text, "yunit", *self->row.unit ? self->row.unit : "pixel");
    if (self->depth.spacing > 0 && !g_str_equal(self->depth.unit, self->column.unit))
        put_imagej_unit(text, "zunit", *self->depth.unit ? self->depth.unit : "pixel");
    if (self->depth.spacing > 0)
        g_string_append_printf(text, "spacing=%s\n", digits_of(self->depth.spacing).text);
    if (self->time.spacing > 0)
        g_string_append_printf(text, "finterval=%s\n", digits_of(self->time.spacing).text);
    put_imagej_unit(text, "tunit", self->time.unit);
    return !*error && put_imagej_notes(text, self->notes, error)
               ? g_string_free(g_steal_pointer(&text), FALSE)
               : NULL;
}

char *tiff_description(const file_writer *writer, GError **error)
{
    if (writer->options.flavour == FLAVOUR_PLAIN)
        return shaped_description(writer);
    g_autoptr(JsonObject) notes = json_object_new();
    hyperstack self = {.notes = notes};
    if (!take_hyperstack(writer, &self, error))
        return NULL;
    return writer->options.flavour == FLAVOUR_OME ? ome_description(writer, &self, error)
                                                  : imagej_description(writer, &self, error);
}
