/* The multiscale images of OME-Zarr, 0.4 in Zarr 2 and 0.5 in Zarr 3. */
#include "units/io/zarr/zarr.h"

#include <math.h>

JsonObject *ome_image(const zarr_node *group)
{
    JsonNode *image = notes_find(group->attributes, "ome/multiscales/0");
    return note_object(image ? image : notes_find(group->attributes, "multiscales/0"));
}

static double scale_of(JsonObject *owner, int axis)
{
    JsonNode *steps = notes_get(owner, "coordinateTransformations");
    double scale = 1;
    for (guint place = 0; place < note_count(steps); place++)
        scale *= note_number(
            note_item(notes_get(note_object(note_item(steps, place)), "scale"), axis), 1);
    return scale;
}

bool ome_take_axes(JsonObject *image, const char *path, int rank, mr_axis *axes)
{
    JsonNode *levels = notes_get(image, "datasets"), *given = notes_get(image, "axes");
    JsonObject *level = NULL;
    for (guint place = 0; place < note_count(levels); place++)
        if (g_strcmp0(note_text(notes_get(note_object(note_item(levels, place)), "path")), path) ==
            0)
            level = note_object(note_item(levels, place));
    if (!level || note_count(given) != (guint)rank)
        return false;
    for (int axis = 0; axis < rank; axis++) {
        JsonNode *each = note_item(given, axis);
        const char *unit = note_text(notes_get(note_object(each), "unit"));
        const double scale = scale_of(level, axis) * scale_of(image, axis);
        /* A scale must be given, so a bare 1 says nothing. */
        axes[axis] =
            axis_of(note_text(note_object(each) ? notes_get(note_object(each), "name") : each),
                    unit || scale != 1 ? scale : 0, unit);
    }
    return true;
}

static JsonObject *add_object(JsonArray *list)
{
    JsonObject *object = json_object_new();
    json_array_add_object_element(list, object);
    return object;
}

static JsonArray *put_list(JsonObject *owner, const char *name)
{
    JsonArray *list = json_array_new();
    json_object_set_array_member(owner, name, list);
    return list;
}

static void add_transformation(JsonArray *steps, const char *type, int rank, double *numbers)
{
    JsonObject *step = add_object(steps);
    json_object_set_string_member(step, "type", type);
    json_object_set_member(step, type, note_of_array(&(mr_array){MR_F64, MR_SHAPE(rank), numbers}));
}

static void add_level(const file_writer *writer, int number, JsonArray *levels)
{
    const int rank = writer->shape.rank;
    double scales[MR_MAX_RANK], shifts[MR_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        const double spacing = writer->axes[axis].spacing > 0 ? writer->axes[axis].spacing : 1;
        scales[axis] = ldexp(spacing, axis < rank - 2 ? 0 : number);
        shifts[axis] = pyramid_averages(writer->type) ? (scales[axis] - spacing) / 2 : 0;
    }
    JsonObject *level = add_object(levels);
    g_autofree char *path = g_strdup_printf("%d", number);
    json_object_set_string_member(level, "path", path);
    JsonArray *steps = put_list(level, "coordinateTransformations");
    add_transformation(steps, "scale", rank, scales);
    add_transformation(steps, "translation", rank, shifts);
}

void ome_describe(const file_writer *writer, const char *letters, int levels, JsonObject *notes)
{
    const bool is_old = writer->options.version == 2;
    JsonObject *owner = is_old ? notes : json_object_new();
    if (!is_old)
        json_object_set_object_member(notes, "ome", owner);
    JsonObject *image = add_object(put_list(owner, "multiscales"));
    json_object_set_string_member(is_old ? image : owner, "version", is_old ? "0.4" : "0.5");
    json_object_set_string_member(image, "type",
                                  pyramid_averages(writer->type) ? "mean" : "nearest");
    JsonArray *axes = put_list(image, "axes"), *datasets = put_list(image, "datasets");
    for (int place = 0; letters[place]; place++) {
        JsonObject *axis = add_object(axes);
        const char letter = letters[place];
        json_object_set_string_member(axis, "name", (char[]){letter, '\0'});
        json_object_set_string_member(axis, "type",
                                      letter == 't'   ? "time"
                                      : letter == 'c' ? "channel"
                                                      : "space");
        if (*writer->axes[place].unit)
            json_object_set_member(axis, "unit",
                                   note_of_text(unit_in_full(writer->axes[place].unit)));
    }
    for (int number = 0; number < levels; number++)
        add_level(writer, number, datasets);
}
