/* All file formats: the built-in ones, and those that plugins add through the public header. */
#include "units/io/format.h"

#include <millrace/format.h>

static const file_format *const built_in[] = {
    &tiff_format,  &png_format, &hdf5_format,        &npy_format, &raw_format,
    &zarr_format,  &mrc_format, &gzipped_mrc_format, &wav_format, &flac_format,
    &sound_format, &npz_format, &idx_format,         &csv_format, &tsv_format,
};

typedef struct {
    file_format format;
    const mr_file_format *given;
    mr_file_format functions;
} added_format;

G_LOCK_DEFINE_STATIC(added);
static GPtrArray *added;

GPtrArray *file_formats(void)
{
    GPtrArray *all = g_ptr_array_new();
    G_LOCK(added);
    if (added)
        g_ptr_array_extend(all, added, NULL, NULL);
    G_UNLOCK(added);
    for (size_t place = 0; place < G_N_ELEMENTS(built_in); place++)
        g_ptr_array_add(all, (void *)built_in[place]);
    return all;
}

typedef struct {
    mr_file file;
    const mr_file_format *functions;
    GError *cause;
    char *attributes;
} open_file;

bool mr_file_fail(mr_file *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return file_fail(&((open_file *)file)->cause, "%s", text);
}

static bool outcome(open_file *self, bool is_done, GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(&self->cause);
    return (is_done && !cause) ||
           file_fail(error, "%s", cause ? cause->message : "its format's plugin failed");
}

static open_file *file_new(const file_format *format)
{
    open_file *self = g_new0(open_file, 1);
    self->functions = &((const added_format *)format)->functions;
    return self;
}

static void file_free(open_file *self, bool was_opened)
{
    if (was_opened && self->functions->close)
        self->functions->close(&self->file);
    g_clear_error(&self->cause);
    g_free(self->attributes);
    g_free(self);
}

static bool open_input(file_reader *reader, GError **error)
{
    if (!((const added_format *)reader->format)->functions.open)
        return file_fail(error, "%s files are only written", reader->format->name);
    open_file *self = reader->state = file_new(reader->format);
    mr_file *file = &self->file;
    *file = (mr_file){reader->path, reader->descriptor, reader->size};
    if (!outcome(self, self->functions->open(file), error))
        return false;
    if ((unsigned)file->type >= MR_TYPE_COUNT || (unsigned)file->shape.rank > MR_MAX_RANK)
        return file_fail(error, "its format's plugin gives no valid type and shape");
    reader->type = file->type;
    reader->shape = file->shape;
    reader->grain = file->grain;
    for (int axis = 0; axis < file->shape.rank; axis++)
        reader->axes[axis] =
            axis_of(file->axes[axis].name, file->axes[axis].spacing, file->axes[axis].unit);
    g_autoptr(JsonObject) notes =
        notes_parse_object(file->attributes ? file->attributes : "{}", NULL);
    notes_add(reader->notes, notes);
    return notes ||
           file_fail(error, "its format's plugin gives attributes that are no JSON object");
}

static bool read_input(file_reader *reader, const int64_t *origin, const mr_array *block,
                       GError **error)
{
    open_file *self = reader->state;
    return outcome(self, self->functions->read(&self->file, origin, block), error);
}

static void close_input(file_reader *reader)
{
    if (reader->state)
        file_free(reader->state, true);
}

static open_file *output_new(const file_writer *writer)
{
    open_file *self = file_new(writer->format);
    g_autoptr(JsonObject) notes = file_notes(writer);
    self->file = (mr_file){writer->path,
                           writer->path ? writer->descriptor : -1,
                           0,
                           writer->type,
                           writer->shape,
                           shape_of_ones(writer->shape.rank),
                           .attributes = self->attributes = notes_print_object(notes)};
    memcpy(self->file.axes, writer->axes, sizeof writer->axes);
    return self;
}

static bool accept_output(const file_writer *writer, mr_shape *grain, G_GNUC_UNUSED char **warning,
                          GError **error)
{
    open_file *self = output_new(writer);
    const bool is_accepted =
        outcome(self, !self->functions->accept || self->functions->accept(&self->file), error);
    memcpy(grain->extent, self->file.grain.extent, sizeof grain->extent);
    file_free(self, false);
    return is_accepted;
}

static bool begin_output(file_writer *writer, GError **error)
{
    open_file *self = writer->state = output_new(writer);
    return outcome(self, !self->functions->begin || self->functions->begin(&self->file), error);
}

static bool write_output(file_writer *writer, const int64_t *origin, const mr_array *slab,
                         GError **error)
{
    open_file *self = writer->state;
    return outcome(self, self->functions->write(&self->file, origin, slab), error);
}

static bool end_output(file_writer *writer, GError **error)
{
    open_file *self = writer->state;
    const bool is_ended =
        outcome(self, !error || !self->functions->end || self->functions->end(&self->file), error);
    file_free(self, true);
    return is_ended;
}

bool mr_file_format_add(const mr_file_format *format)
{
    mr_file_format own = {0};
    if (format)
        memcpy(&own, format, MIN(format->size, sizeof own));
    g_auto(GStrv) endings = g_strsplit(own.endings ? own.endings : "", " ", -1);
    if (!own.name || !*endings || g_strv_contains((const char *const *)endings, "") ||
        !own.open != !own.read || (!own.read && !own.write))
        return false;
    G_LOCK(added);
    added = added ? added : g_ptr_array_new();
    guint place = 0;
    while (place < added->len && ((added_format *)added->pdata[place])->given != format)
        place++;
    const added_format made = {{own.name, own.endings, open_input, read_input, close_input,
                                accept_output, begin_output, own.write ? write_output : NULL,
                                end_output, .keeps_attributes = own.keeps_attributes,
                                .size_varies = own.size_varies},
                               format,
                               own};
    if (place == added->len)
        g_ptr_array_add(added, g_memdup2(&made, sizeof made));
    G_UNLOCK(added);
    return true;
}
