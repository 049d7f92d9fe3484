/* The series that OME-XML describes: their axes, and the files and directories of their planes. */
#include "units/io/flat.h"
#include "units/io/tiff/reading.h"

#include <math.h>
#include <unistd.h>

#define AXIS_LETTERS "ZCT"
enum { AXES = 3, CHANNEL_AXIS = 1 };

typedef struct {
    tiff_series *series;
    int order[AXES];    /* places in AXIS_LETTERS, the slowest first */
    int64_t size[AXES]; /* in pages, as in AXIS_LETTERS */
    int64_t height, width, samples;
    mr_axis axes[AXES], row, column;
    char *annotations; /* the IDs that it refers to, each between line ends */
} ome_image;

/* An annotation that folds a further axis, such as a lifetime's, into one of the three. */
typedef struct {
    char *id; /* between line ends */
    int axis;
    int64_t extent;
} ome_modulo;

typedef struct {
    const tiff_source *source;
    const char *path; /* of the file that has the XML */
    GPtrArray *list;
    GArray *images, *moduli;
    ome_image image; /* the one that is being parsed */
    tiff_run *run;   /* and its last run, within that element */
    char *name, *annotation;
    char *own_uuid, *metadata_name;
    JsonObject *notes;
    char *key; /* of the note that is being parsed */
} ome_parser;

/* An element's attributes. */
typedef struct {
    const char **names, **values;
} attributes;

static const char *text_of(attributes given, const char *name, const char *fallback)
{
    for (int place = 0; given.names[place]; place++)
        if (strcmp(given.names[place], name) == 0)
            return given.values[place];
    return fallback;
}

static int64_t count_of(attributes given, const char *name, int64_t fallback)
{
    const char *text = text_of(given, name, NULL);
    return text ? (int64_t)MIN(g_ascii_strtoull(text, NULL, 10), INT32_MAX) : fallback;
}

static const char *without_prefix(const char *element)
{
    const char *colon = strchr(element, ':');
    return colon ? colon + 1 : element;
}

static void replace(char **text, const char *other)
{
    g_free(*text);
    *text = g_strdup(other);
}

static mr_axis axis_in(attributes given, const char *name, const char *size, const char *usual)
{
    g_autofree char *key = g_strconcat(size, "Unit", NULL);
    const char *unit = text_of(given, key, usual);
    return axis_of(name, g_ascii_strtod(text_of(given, size, "0"), NULL),
                   g_str_equal(unit, "reference frame") || g_str_equal(unit, "pixel") ? NULL
                                                                                      : unit);
}

static void start_pixels(ome_parser *self, attributes given, GError **error)
{
    const char *order = text_of(given, "DimensionOrder", "");
    self->image = (ome_image){
        .size = {count_of(given, "SizeZ", 1), count_of(given, "SizeC", 1),
                 count_of(given, "SizeT", 1)},
        .height = count_of(given, "SizeY", 0),
        .width = count_of(given, "SizeX", 0),
        .axes = {axis_in(given, "z", "PhysicalSizeZ", "um"), axis_of("c", 0, NULL),
                 axis_in(given, "t", "TimeIncrement", "s")},
        .row = axis_in(given, "y", "PhysicalSizeY", "um"),
        .column = axis_in(given, "x", "PhysicalSizeX", "um"),
    };
    if (strlen(order) != 2 + AXES || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') ||
        !strchr(order + 2, 'T') ||
        mr_shape_count(MR_SHAPE(self->image.size[0], self->image.size[1], self->image.size[2])) <=
            0) {
        file_fail(error, "an image has no valid sizes or DimensionOrder");
        return;
    }
    for (int place = 0; place < AXES; place++)
        self->image.order[place] = (int)strcspn(AXIS_LETTERS, (char[]){order[4 - place], '\0'});
}

/* SizeC counts the colours of a page too. */
static void start_channel(ome_image *image, attributes given)
{
    if (image->samples)
        return;
    image->samples = MAX(count_of(given, "SamplesPerPixel", 1), 1);
    image->size[CHANNEL_AXIS] = MAX(image->size[CHANNEL_AXIS] / image->samples, 1);
}

static char *path_beside(const char *path, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return strchr(path, '/') ? g_build_filename(folder, name, NULL) : g_strdup(name);
}

static void start_run(ome_parser *self, attributes given, GError **error)
{
    static const char *const keys[] = {"FirstZ", "FirstC", "FirstT"};
    ome_image *image = &self->image;
    tiff_run run = {.first = count_of(given, "IFD", 0)};
    run.count = count_of(given, "NumPlanes", text_of(given, "IFD", NULL) ? 1 : -1);
    run.count = count_of(given, "PlaneCount", run.count);
    for (int place = 0; place < AXES; place++) {
        const int axis = image->order[place];
        const int64_t first = count_of(given, keys[axis], 0);
        if (first >= image->size[axis]) {
            file_fail(error, "a plane lies outside its image");
            return;
        }
        run.position = run.position * image->size[axis] + first;
    }
    if (!image->series) {
        image->series = tiff_series_add(self->list, MR_SCALAR, 0);
        image->series->name = g_strdup(self->name);
        g_array_append_val(self->images, *image);
    }
    run.path = self->path == self->source->path ? NULL : g_strdup(self->path);
    GArray *runs = g_array_append_val(image->series->runs, run);
    self->run = &g_array_index(runs, tiff_run, runs->len - 1);
}

static void start_modulo(ome_parser *self, char letter, attributes given)
{
    const double start = g_ascii_strtod(text_of(given, "Start", "0"), NULL);
    const double steps = (g_ascii_strtod(text_of(given, "End", "-1"), NULL) - start) /
                         g_ascii_strtod(text_of(given, "Step", "1"), NULL);
    const ome_modulo modulo = {g_strdup_printf("\n%s\n", self->annotation),
                               (int)strcspn(AXIS_LETTERS, (char[]){letter, '\0'}),
                               steps >= 0 && steps < INT32_MAX ? (int64_t)rint(steps) + 1 : 0};
    g_array_append_val(self->moduli, modulo);
}

static void add_annotation(ome_parser *self, const char *id)
{
    if (!self->image.series)
        return;
    char **known = &g_array_index(self->images, ome_image, self->images->len - 1).annotations;
    g_autofree char *earlier = *known;
    *known = g_strdup_printf("%s%s\n", earlier ? earlier : "\n", id);
}

static void start_element(GMarkupParseContext *context, const char *element, const char **names,
                          const char **values, void *data, GError **error)
{
    ome_parser *self = data;
    const attributes given = {names, values};
    const GSList *outer = g_markup_parse_context_get_element_stack(context)->next;
    const char *parent = outer ? without_prefix(outer->data) : "";
    element = without_prefix(element);
    if (!outer && !self->own_uuid) {
        self->own_uuid = g_strdup(text_of(given, "UUID", ""));
    } else if (g_str_equal(element, "BinaryOnly")) {
        replace(&self->metadata_name, text_of(given, "MetadataFile", NULL));
    } else if (g_str_equal(element, "Image")) {
        replace(&self->name, text_of(given, "Name", NULL));
        self->image = (ome_image){0};
    } else if (g_str_equal(element, "Pixels")) {
        start_pixels(self, given, error);
    } else if (g_str_equal(element, "Channel") && !self->image.series) {
        start_channel(&self->image, given);
    } else if (g_str_equal(element, "TiffData")) {
        start_run(self, given, error);
    } else if (g_str_equal(element, "UUID") && self->run) {
        g_free(self->run->path);
        self->run->path = path_beside(self->path, text_of(given, "FileName", "(not named)"));
    } else if (g_str_equal(element, "AnnotationRef") && g_str_equal(parent, "Image")) {
        add_annotation(self, text_of(given, "ID", ""));
    } else if (g_str_equal(element, "M")) {
        replace(&self->key, text_of(given, "K", NULL));
    } else if (g_str_equal(element, "XMLAnnotation")) {
        replace(&self->annotation, text_of(given, "ID", NULL));
    } else if (g_str_has_prefix(element, "ModuloAlong") && self->annotation) {
        start_modulo(self, element[strlen("ModuloAlong")], given);
    } else if (g_str_has_prefix(parent, "ModuloAlong") && self->moduli->len > 0) {
        g_array_index(self->moduli, ome_modulo, self->moduli->len - 1).extent++; /* a Label */
    }
}

static void take_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                      G_GNUC_UNUSED GError **error)
{
    const ome_parser *self = data;
    const char *element = without_prefix(g_markup_parse_context_get_element(context));
    if (self->run && !self->run->uuid && g_str_equal(element, "UUID"))
        self->run->uuid = g_strstrip(g_strndup(text, length));
    g_autofree char *word = self->key && g_str_equal(element, "M") ? g_strndup(text, length) : NULL;
    if (word)
        json_object_set_member(self->notes, self->key, note_of_word(word));
}

/* A file knows itself by its UUID, even after it was renamed. */
static void end_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *element, void *data,
                        G_GNUC_UNUSED GError **error)
{
    ome_parser *self = data;
    tiff_run *run = self->run;
    if (!run || !g_str_equal(without_prefix(element), "TiffData"))
        return;
    if (g_strcmp0(run->path, self->source->path) == 0 ||
        (*self->own_uuid && g_strcmp0(run->uuid, self->own_uuid) == 0))
        g_clear_pointer(&run->path, g_free);
    self->run = NULL;
}

static bool parse(ome_parser *self, const char *xml, GError **error)
{
    static const GMarkupParser steps = {start_element, end_element, take_text};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&steps, 0, self, NULL);
    g_autofree char *valid = g_utf8_make_valid(xml, -1);
    g_autoptr(GError) cause = NULL;
    return (g_markup_parse_context_parse(context, valid + strcspn(valid, "<"), -1, &cause) &&
            g_markup_parse_context_end_parse(context, &cause)) ||
           file_fail(error, "its OME-XML is damaged (%s)" OR_TAKE_PAGES, cause->message);
}

/* The XML in a companion file, or in another TIFF file of the set. */
static char *read_metadata(const char *path, GError **error)
{
    if (file_format_of(path, NULL) == &tiff_format) {
        g_autoptr(tiff_source) master = tiff_source_open(path, error);
        return master ? g_strdup(master->description) : NULL;
    }
    int descriptor;
    int64_t size;
    char *xml = NULL;
    if (file_open_descriptor(path, &descriptor, &size, error))
        g_file_get_contents(path, &xml, NULL, error);
    if (descriptor >= 0)
        close(descriptor);
    return xml;
}

static bool parse_file(ome_parser *self, char **metadata, GError **error)
{
    if (!parse(self, self->source->description, error))
        return false;
    if (!self->metadata_name)
        return true;
    self->path = *metadata = path_beside(self->path, self->metadata_name);
    g_autoptr(GError) cause = NULL;
    g_autofree char *xml = read_metadata(self->path, &cause);
    return xml ? parse(self, xml, error)
               : file_fail(error, "its axes are recorded in '%s': %s" OR_TAKE_PAGES, self->path,
                           cause->message);
}

static int64_t folded_extent(const ome_parser *self, const ome_image *image, int axis)
{
    for (guint place = 0; image->annotations && place < self->moduli->len; place++) {
        const ome_modulo *modulo = &g_array_index(self->moduli, ome_modulo, place);
        if (modulo->axis == axis && modulo->extent > 0 && image->size[axis] % modulo->extent == 0 &&
            strstr(image->annotations, modulo->id))
            return modulo->extent;
    }
    return 1;
}

/* Axes of length 1 are left out, as tifffile does. Folded axes stay so where room is short. */
static void give_shape(const ome_parser *self, const ome_image *image)
{
    mr_shape shape = {0};
    int room = MR_MAX_RANK - AXES - 2 - (image->samples > 1);
    for (int place = 0; place < AXES; place++) {
        const int64_t size = image->size[image->order[place]];
        const int64_t inner = room > 0 ? folded_extent(self, image, image->order[place]) : 1;
        room -= inner > 1;
        if (size > inner) {
            image->series->axes[shape.rank] = image->axes[image->order[place]];
            shape.extent[shape.rank++] = size / inner;
        }
        if (inner > 1)
            shape.extent[shape.rank++] = inner;
    }
    image->series->pages = mr_shape_count(shape);
    shape.extent[shape.rank++] = image->height;
    shape.extent[shape.rank++] = image->width;
    if (image->samples > 1)
        shape.extent[shape.rank++] = image->samples;
    image->series->shape = shape;
    image->series->row = image->row;
    image->series->column = image->column;
    image->series->notes = json_object_ref(self->notes);
    image->series->is_ome = true;
}

bool tiff_add_ome_series(GPtrArray *list, const tiff_source *source, char **metadata,
                         GError **error)
{
    const char *text = source->description + strspn(source->description, "\ufeff \t\r\n");
    if (*text != '<' || (!strstr(text, "<OME") && !strstr(text, ":OME ")))
        return true;
    g_autoptr(GArray) images = g_array_new(FALSE, FALSE, sizeof(ome_image));
    g_autoptr(GArray) moduli = g_array_new(FALSE, FALSE, sizeof(ome_modulo));
    g_autoptr(JsonObject) notes = json_object_new();
    ome_parser self = {source, source->path, list, images, moduli, .notes = notes};
    const bool parsed = parse_file(&self, metadata, error);
    for (guint place = 0; place < images->len; place++) {
        give_shape(&self, &g_array_index(images, ome_image, place));
        g_free(g_array_index(images, ome_image, place).annotations);
    }
    for (guint place = 0; place < moduli->len; place++)
        g_free(g_array_index(moduli, ome_modulo, place).id);
    g_free(self.key);
    g_free(self.name);
    g_free(self.annotation);
    g_free(self.own_uuid);
    g_free(self.metadata_name);
    return parsed;
}
