/* What the write unit says about an array: its attributes, what its axes mean, and its origin. */
#include "units/io/annotation.h"

enum { MOST_ELEMENTS = 4096 };

static void add_value(mr_unit *unit, annotation *self, const char *setting, const char *name,
                      mr_value *value)
{
    if (mr_type_is_complex(mr_value_type(value)) ||
        mr_shape_count(mr_value_shape(value)) > MOST_ELEMENTS) {
        mr_fail_at(unit, setting, "an attribute has at most %d real numbers, but '%s' is %s %s",
                   MOST_ELEMENTS, name, mr_type_name(mr_value_type(value)),
                   mr_shape_text(mr_value_shape(value)).text);
    } else if (mr_value_known(value)) {
        json_object_set_member(self->known, name, note_of_array(mr_value_known(value)));
    } else {
        self->names[self->count] = name;
        self->values[self->count++] = value;
    }
}

static void take_attributes(mr_unit *unit, annotation *self)
{
    /* Files keep these for themselves, or for what `write` records in any case. */
    static const char *const reserved[] = {"",          RECORD_NAME, "shape",       "axes",
                                           "truncated", "ome",       "multiscales", NULL};
    for (int place = 0; place < mr_count(unit, "attributes"); place++) {
        const char *name = mr_name_at(unit, "attributes", place);
        mr_value *value = mr_input_at(unit, "attributes", place);
        if (g_strv_contains(reserved, name))
            mr_fail_at(unit, "attributes", "an attribute cannot be called '%s'", name);
        else if (mr_has(unit, name) && g_str_has_prefix(name, "voxel_"))
            mr_fail_at(unit, "attributes", "`%s` is given twice", name);
        else if (value)
            add_value(unit, self, "attributes", name, value);
        else if (*mr_text_at(unit, "attributes", place))
            json_object_set_member(self->known, name,
                                   note_of_text(mr_text_at(unit, "attributes", place)));
    }
}

static bool axis_is_time(const char *name)
{
    return g_ascii_strcasecmp(name, "t") == 0 || g_ascii_strcasecmp(name, "time") == 0;
}

/* One word stands for an axis a letter. */
static void take_names(mr_unit *unit, annotation *self)
{
    const char *word = mr_is_list(unit, "axes") || self->rank == 1 ? NULL : mr_text(unit, "axes");
    const int count = word ? (int)strlen(word) : mr_count(unit, "axes");
    if (count != self->rank)
        mr_fail_at(unit, "axes", "`axes` names %d, but the array has %d", count, self->rank);
    for (int axis = 0; axis < self->rank && !mr_failed(unit); axis++) {
        const char letter[] = {word ? g_ascii_tolower(word[axis]) : '\0', '\0'};
        const char *name = word ? letter : mr_text_at(unit, "axes", axis);
        /* A length says nothing of the step in time, nor the reverse. */
        if (*self->axes[axis].name && axis_is_time(self->axes[axis].name) != axis_is_time(name))
            self->axes[axis] = (mr_axis){0};
        if (g_strlcpy(self->axes[axis].name, name, sizeof self->axes->name) >=
            sizeof self->axes->name)
            mr_fail_at(unit, "axes", "the name '%s' is too long for an axis", name);
    }
}

static void take_sizes(mr_unit *unit, annotation *self)
{
    mr_value *sizes = mr_input(unit, "voxel_size");
    const mr_array *known = mr_value_known(sizes);
    const int64_t count = sizes ? mr_shape_count(mr_value_shape(sizes)) : 0;
    if (sizes && (mr_value_shape(sizes).rank > 1 || count > self->rank))
        mr_fail_at(unit, "voxel_size", "`voxel_size` is %s, but the array has %d axes",
                   mr_shape_text(mr_value_shape(sizes)).text, self->rank);
    for (int64_t place = 0; known && place < count; place++)
        if (!(mr_array_real(known, place) >= 0))
            mr_fail_at(unit, "voxel_size", "a voxel's size is positive, or 0 if it is unknown");
    if (sizes)
        add_value(unit, self, "voxel_size", "voxel_size", sizes);
    if (mr_count(unit, "voxel_unit") > self->rank)
        mr_fail_at(unit, "voxel_unit", "`voxel_unit` has more items than the array has axes");
    g_autoptr(JsonArray) units = json_array_new();
    for (int place = 0; place < mr_count(unit, "voxel_unit"); place++)
        json_array_add_element(units, note_of_text(mr_text_at(unit, "voxel_unit", place)));
    if (json_array_get_length(units))
        json_object_set_member(self->known, "voxel_unit",
                               mr_is_list(unit, "voxel_unit")
                                   ? json_node_init_array(json_node_alloc(), units)
                                   : json_node_copy(json_array_get_element(units, 0)));
}

/* Sizes and units join the axes, since each format has its own place for those. */
static void settle(const annotation *self, const mr_array *computed, file_writer *writer)
{
    g_clear_pointer(&writer->attributes, json_object_unref);
    writer->attributes = json_object_new();
    notes_add(writer->attributes, self->known);
    for (int place = 0; computed && place < self->count; place++)
        json_object_set_member(writer->attributes, self->names[place],
                               note_of_array(&computed[place]));
    mr_axis axes[MR_MAX_RANK];
    memcpy(axes, self->axes, sizeof axes);
    axes_from_notes(writer->attributes, self->rank, axes);
    /* A unit that is given alone converts the sizes that the array has. */
    for (int axis = 0; axis < self->rank && !notes_get(writer->attributes, "voxel_size"); axis++)
        if (axis_micrometres(&axes[axis]) > 0 && axis_micrometres(&self->axes[axis]) > 0)
            axes[axis].spacing *=
                axis_micrometres(&self->axes[axis]) / axis_micrometres(&axes[axis]);
    memcpy(writer->axes, axes + self->rank - writer->shape.rank, writer->shape.rank * sizeof *axes);
    json_object_remove_member(writer->attributes, "axis_names");
    json_object_remove_member(writer->attributes, "voxel_size");
    json_object_remove_member(writer->attributes, "voxel_unit");
}

void annotation_define(mr_unit *unit, annotation *self, mr_value *in, file_writer *writer)
{
    const int room = mr_count(unit, "attributes") + 1;
    *self =
        (annotation){json_object_new(), 0, mr_allocate(unit, room * sizeof(char *), NULL),
                     mr_allocate(unit, room * sizeof(mr_value *), NULL), mr_value_shape(in).rank};
    for (int axis = 0; axis < self->rank; axis++)
        self->axes[axis] = mr_value_axis(unit, in, axis);
    if (mr_has(unit, "axes"))
        take_names(unit, self);
    take_sizes(unit, self);
    const guint before = self->count + json_object_get_size(self->known);
    take_attributes(unit, self);
    if (!writer->format->keeps_attributes &&
        self->count + json_object_get_size(self->known) > before)
        mr_warn(unit, "'%s': its format holds no attributes, so they are left out",
                mr_text(unit, "path"));
    settle(self, NULL, writer);
}

void annotation_complete(mr_unit *unit, const annotation *self, const mr_array *computed,
                         file_writer *writer)
{
    settle(self, computed, writer);
    if (!writer->format->keeps_attributes || !mr_flag(unit, "provenance"))
        return;
    if (!writer->record) {
        char *text = mr_provenance(unit);
        writer->record = notes_parse_object(text, NULL);
        mr_free(text);
    }
}

void annotation_clear(annotation *self, file_writer *writer)
{
    g_clear_pointer(&self->known, json_object_unref);
    g_clear_pointer(&writer->attributes, json_object_unref);
    g_clear_pointer(&writer->record, json_object_unref);
}
