/* The write unit. */
#include "units/io/annotation.h"
#include "units/io/earlier.h"
#include "units/io/growing.h"
#include "units/io/guest.h"
#include "units/io/options.h"
#include "units/io/staging.h"

#include <glib/gstdio.h>

enum { MOST_FRAMES = 10000000 };

typedef struct {
    file_target target;
    file_writer writer; /* of one file: its shape is a frame's if each frame gets a file */
    bool by_frame;      /* a file for each frame */
    bool by_number;     /* the second input numbers the file */
    bool is_bounded;
    int64_t known_files; /* how many names are known before the run, numbered from 0 */
    int64_t bytes;
    file_staging *staging;
    annotation notes;

    growth grown; /* if it appends */
    bool entered;
    bool has_committed;
    GHashTable *existing; /* the files of a numbered series when the run started, if known */
    GPtrArray *staged;    /* the targets that wait for the commit */
} output;

#define REPEATED_FRAMES                                                                            \
    "each pass of the loop would replace the files of the one before: give the loop's counter "    \
    "as `number`, or write the frames after the loop"

static const int64_t no_origin[MR_MAX_RANK];

/* Names a single file as the workflow does, and one of a series by its full path. */
static void report(mr_unit *unit, const output *self, const char *path, const GError *error)
{
    mr_fail_at(unit, "path", "cannot write '%s': %s",
               self->target.tail && path ? path : mr_text(unit, "path"), error->message);
}

/* Whoever then read the folder would get one stack made of two runs. */
static void refuse_leftovers(mr_unit *unit, const output *self, int64_t frames)
{
    g_autofree char *next = target_path(&self->target, frames);
    if (g_file_test(next, G_FILE_TEST_EXISTS) && !mr_is_claimed(unit, next))
        mr_fail_at(unit, "path",
                   "'%s' and any after it are left from before, and would pass for more of these "
                   "%" G_GINT64_FORMAT " frames; remove them, or give the output another path",
                   next, frames);
}

static void start(mr_unit *unit, void *data)
{
    output *self = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = target_folder(&self->target);
    staging_enter(self->staging);
    self->entered = true;
    self->has_committed = false;
    if (self->writer.options.grows && !self->writer.format->has_columns)
        self->writer.shape.extent[0] = 1;
    if (!staging_prepare(self->staging, folder, self->by_frame || mr_has(unit, "number"),
                         self->bytes, &error))
        report(unit, self, NULL, error);

    for (int64_t number = 0; number < self->known_files && !error; number++) {
        g_autofree char *path = target_path(&self->target, number);
        int64_t copy_bytes;
        if (!earlier_check(unit, path, &self->writer, false, &copy_bytes, &error) ||
            (copy_bytes && !staging_prepare(self->staging, folder, false, copy_bytes, &error)))
            report(unit, self, path, error);
    }
    if (self->by_number && self->writer.dataset)
        self->existing = target_existing(&self->target);
    if (self->by_frame && !self->is_bounded)
        refuse_leftovers(unit, self, self->known_files);
}

/* What start() does for the names that it knows. */
static bool check_numbered(mr_unit *unit, output *self, const char *path, GError **error)
{
    const bool is_recent = self->existing && !g_hash_table_contains(self->existing, path);
    g_autofree char *folder = target_folder(&self->target);
    int64_t copy_bytes;
    return earlier_check(unit, path, &self->writer, is_recent, &copy_bytes, error) &&
           (!copy_bytes ||
            staging_has_room(self->staging, folder, self->bytes + copy_bytes, error));
}

static bool begin_file(mr_unit *unit, output *self, const char *path, GError **error)
{
    if (!mr_claim_output(unit, path, self->writer.dataset))
        return file_fail(error, "it is claimed");
    if (self->grown.passes)
        return growing_begin(&self->writer, self->target.head, &self->grown, error);
    if (self->by_number && !check_numbered(unit, self, path, error))
        return false;
    const char *staged = staging_take(self->staging, path, &self->writer, error);
    if (!staged)
        return false;
    g_ptr_array_add(self->staged, g_strdup(path));
    return file_begin(&self->writer, staged, error);
}

static void write_frames(mr_unit *unit, output *self, int64_t first, const mr_array *slab)
{
    file_writer *writer = &self->writer;
    mr_array frame = {slab->type, writer->shape, slab->data};
    if (self->has_committed)
        mr_fail_at(unit, "path", REPEATED_FRAMES);
    if (self->is_bounded)
        refuse_leftovers(unit, self, slab->shape.extent[0]);
    for (int64_t place = 0; place < slab->shape.extent[0] && !mr_failed(unit); place++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *path = target_path(&self->target, first + place);
        if (!begin_file(unit, self, path, &error) ||
            !writer->format->write(writer, no_origin, &frame, &error) || !file_end(writer, &error))
            report(unit, self, path, error);
        frame.data = (char *)frame.data + mr_array_bytes(&frame);
    }
}

static bool check_array(const file_writer *writer, mr_shape *grain, char **warning, GError **error)
{
    *grain = shape_of_ones(writer->shape.rank);
    if (!writer->format->write)
        return file_fail(error, "%s files are only read; try .npy", writer->format->name);
    return !writer->format->accept || writer->format->accept(writer, grain, warning, error);
}

/* A bounded array's shape is known only now. */
static bool take_shape(output *self, mr_shape shape, GError **error)
{
    g_autofree char *warning = NULL;
    mr_shape grain;
    self->writer.shape = shape;
    return check_array(&self->writer, &grain, &warning, error);
}

static void run(mr_unit *unit, const mr_call *call)
{
    output *self = call->data;
    file_writer *writer = &self->writer;
    const mr_array *slab = &call->inputs[0];
    int64_t origin[MR_MAX_RANK];
    memcpy(origin, self->is_bounded ? no_origin : call->origin, sizeof origin);
    origin[0] += self->grown.passes;
    if (!writer->path)
        annotation_complete(unit, &self->notes, call->inputs + 1 + self->by_number, writer);
    if (self->by_frame) {
        write_frames(unit, self, origin[0], slab);
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *path =
        target_path(&self->target, self->by_number ? *(int64_t *)call->inputs[1].data : 0);
    const bool is_open =
        writer->path || ((!self->is_bounded || take_shape(self, slab->shape, &error)) &&
                         begin_file(unit, self, path, &error));
    /* Another rank has written a slab without data, which a store still counts. */
    if (!is_open || ((slab->data || writer->format->is_folder) &&
                     !writer->format->write(writer, origin, slab, &error)))
        report(unit, self, path, error);
}

static char *invite(mr_unit *unit, const mr_call *call)
{
    output *self = call->data;
    file_writer *writer = &self->writer;
    if (self->target.tail || writer->options.grows || !guest_can_write(writer, &call->inputs[0]))
        return NULL;
    g_autoptr(GError) error = NULL;
    if (!writer->path)
        annotation_complete(unit, &self->notes, call->inputs + 1, writer);
    if (!writer->path && !begin_file(unit, self, self->target.head, &error))
        report(unit, self, NULL, error);
    return error ? NULL : guest_invitation(writer, self->target.head);
}

static bool deliver(mr_unit *unit, const mr_call *call, const char *invitation)
{
    const output *self = call->data;
    g_autoptr(GError) error = NULL;
    const bool is_written =
        guest_write(self->writer, invitation, call->origin, call->inputs, &error);
    if (error)
        report(unit, self, NULL, error);
    return is_written;
}

static void finish(mr_unit *unit, void *data)
{
    output *self = data;
    g_autoptr(GError) error = NULL;
    if (!file_end(&self->writer, &error)) {
        report(unit, self, NULL, error);
        return;
    }
    const int failed = staging_finish(self->staging, self->staged, &self->writer, &error);
    if (failed >= 0)
        report(unit, self, self->staged->pdata[failed], error);
}

static void commit(mr_unit *unit, void *data)
{
    output *self = data;
    g_autoptr(GError) error = NULL;
    for (guint place = 0; place < self->staged->len && !error; place++)
        if (!staging_commit(self->staging, self->staged->pdata[place], &error))
            report(unit, self, self->staged->pdata[place], error);
    GStatBuf status;
    if (self->writer.options.grows && !error && g_stat(self->target.head, &status) == 0) {
        self->grown = (growth){self->grown.passes + 1, status.st_size};
        staging_forget(self->staging, self->target.head, &self->writer);
    }
    self->has_committed |= self->staged->len > 0;
    g_ptr_array_set_size(self->staged, 0);
}

static void stop(G_GNUC_UNUSED mr_unit *unit, void *data)
{
    output *self = data;
    growing_abandon(&self->writer, &self->grown);
    g_ptr_array_set_size(self->staged, 0);
    g_clear_pointer(&self->existing, g_hash_table_unref);
    if (self->entered)
        staging_leave(self->staging);
    self->entered = false;
}

static void release(void *memory)
{
    output *self = memory;
    target_clear(&self->target);
    annotation_clear(&self->notes, &self->writer);
    g_ptr_array_unref(self->staged);
}

/* The name as HDF5 lists it: from the root, and without empty parts. */
static const char *take_dataset(mr_unit *unit)
{
    g_auto(GStrv) parts = g_strsplit(mr_text(unit, "dataset"), "/", -1);
    const char *name = "";
    for (char **part = parts; *part; part++)
        if (**part && strcmp(*part, ".") != 0)
            name = mr_format(unit, "%s/%s", name, *part);
    if (!*name)
        mr_fail_at(unit, "dataset", "the dataset needs a name, such as /data");
    return name;
}

/* Decides what the %d in the path counts. Gives the number, if it is known only while running. */
static mr_value *take_numbering(mr_unit *unit, output *self)
{
    mr_value *number = mr_input(unit, "number");
    mr_shape *shape = &self->writer.shape;
    if (number && !self->target.tail) {
        mr_fail_at(unit, "number", "the file's name needs a %%d or %%05d to take the number");
    } else if (number && (!mr_type_is_integer(mr_value_type(number)) ||
                          mr_shape_count(mr_value_shape(number)) != 1)) {
        mr_fail_at(unit, "number", "number must be one integer, and is %s %s",
                   mr_type_name(mr_value_type(number)), mr_shape_text(mr_value_shape(number)).text);
    } else if (number && mr_value_known(number)) {
        target_fix(&self->target, (int64_t)mr_array_real(mr_value_known(number), 0));
    } else if (number) {
        self->by_number = true;
        self->known_files = 0;
        return mr_cast(unit, number, MR_I64);
    } else if (self->target.tail && shape->rank == 0) {
        mr_fail_at(unit, "path", "a single value has no frames to number; give a number");
    } else if (self->target.tail && mr_repeats(unit)) {
        mr_fail_at(unit, "path", REPEATED_FRAMES);
    } else if (self->target.tail && shape->extent[0] > MOST_FRAMES) {
        mr_fail_at(unit, "path", "a series has at most %d files", MOST_FRAMES);
    } else if (self->target.tail) {
        self->by_frame = true;
        self->known_files = shape->extent[0];
        *shape = without_first_axis(*shape);
    }
    return NULL;
}

static bool take_file(mr_unit *unit, output *self, GError **error)
{
    const char *given = mr_text(unit, "path");
    self->writer.format = file_format_of(given, error);
    g_autofree char *path = without_slashes(given);
    if (!self->writer.format || !target_parse(&self->target, path, error))
        return false;
    self->writer.dataset = self->writer.format->merge ? take_dataset(unit) : NULL;
    self->writer.columns = column_names(unit);
    self->writer.options = write_options_of(unit, self->writer.format);
    return true;
}

static void claim_known_files(mr_unit *unit, const output *self)
{
    mr_claim_output(unit, NULL, NULL);
    for (int64_t number = 0; number < self->known_files && !mr_failed(unit); number++) {
        g_autofree char *path = target_path(&self->target, number);
        mr_claim_output(unit, path, self->writer.dataset);
    }
}

static void define(mr_unit *unit)
{
    static const mr_host_functions functions = {sizeof functions, start, run,    finish,
                                                commit,           stop,  invite, deliver};
    mr_value *in = mr_input(unit, "in");
    mr_array whole = {mr_value_type(in), mr_value_shape(in)};
    output *self = mr_allocate(unit, sizeof *self, release);
    self->staged = g_ptr_array_new_with_free_func(g_free);
    self->known_files = 1;
    self->writer = (file_writer){.type = whole.type, .shape = whole.shape};
    self->is_bounded = whole.shape.rank > 0 && !mr_value_known(mr_length(unit, in));

    g_autoptr(GError) error = NULL;
    g_autofree char *warning = NULL;
    mr_shape grain = {0};
    mr_value *number = take_file(unit, self, &error) ? take_numbering(unit, self) : NULL;
    if (!error && mr_flag(unit, "append")) {
        if (self->target.tail)
            mr_fail_at(unit, "append", "`append` makes one file, so its name takes no number");
        in = growing_define(unit, &self->writer, in);
        whole.shape = self->writer.shape;
    }
    if (!error && !mr_failed(unit))
        annotation_define(unit, &self->notes, in, &self->writer);
    if (error || (!mr_failed(unit) && !check_array(&self->writer, &grain, &warning, &error)))
        report(unit, self, NULL, error);
    if (error || mr_failed(unit))
        return;
    if (warning)
        mr_warn(unit, "'%s': %s", mr_text(unit, "path"), warning);
    if (self->by_frame) {
        grain = whole.shape;
        grain.extent[0] = 1;
    }
    self->bytes = self->is_bounded ? 0 : file_least_size(&self->writer, whole.shape);
    claim_known_files(unit, self);
    if (self->writer.dataset)
        earlier_expect(unit, &self->target, &self->writer, self->bytes / MAX(self->known_files, 1));
    self->staging = staging_of(unit);

    mr_task *task = mr_host_task(unit, &functions, self);
    mr_task_input(task, in);
    if (number)
        mr_task_input(task, number);
    for (int place = 0; place < self->notes.count; place++)
        mr_task_input(task, self->notes.values[place]);
    for (int axis = 0; axis < grain.rank; axis++)
        grain.extent[axis] = MAX(1, MIN(grain.extent[axis], whole.shape.extent[axis]));
    if (!self->is_bounded)
        mr_task_grain(task, grain);
    if (self->writer.options.grows)
        mr_task_state(task, &self->grown, sizeof self->grown);
}

static const mr_attribute attributes[] = {
    {"in", MR_INPUT, "The array to write."},
    {"path", MR_OUTPUT_PATH,
     "The file. A %d or %05d in its name takes `number`, or else makes a file for each frame."},
    {"dataset", MR_TEXT, "The dataset in an HDF5 or .npz file. Several units may share a file.",
     "/data"},
    {"number", MR_INPUT, "An integer for the file's name, such as a loop's counter.",
     .optional = true},
    {"columns", MR_TEXTS, "The header of a CSV file: a name for each column.", .optional = true},
    {"attributes", MR_NAMED_VALUES,
     "Numbers and texts to record beside the array, as in {scale: top / 65535, units: {text: mm}}.",
     .optional = true},
    {"axes", MR_TEXTS, "A name for each axis, or a letter each, as in zyx.", .optional = true},
    {"voxel_size", MR_INPUT, "The spacing along the last axes, or one number for z, y and x.",
     .optional = true},
    {"voxel_unit", MR_TEXTS,
     "The unit of that spacing, such as um, or one for each of the last axes.", .optional = true},
    {"imagej", MR_FLAG, "Makes a TIFF file an ImageJ hyperstack.", "false"},
    {"compression", MR_CHOICE,
     "For Zarr, HDF5 and TIFF. `auto` is zstd for Zarr, and none for the others.", "auto",
     .choices = COMPRESSION_CHOICES},
    {"level", MR_INTEGER, "How hard to compress. Left out, it is quick.", .optional = true,
     .range = "1..22"},
    {"chunks", MR_INTEGERS, "The shape of a Zarr or HDF5 chunk. Left out, one has about 1 MiB.",
     .optional = true, .range = "1.."},
    {"shards", MR_INTEGERS, "The shape of a Zarr shard: a file of several chunks.",
     .optional = true, .range = "1.."},
    {"zarr", MR_INTEGER, "The version of Zarr. Left out, it is 3.", .optional = true,
     .range = "2..3"},
    {"levels", MR_INTEGER,
     "The sizes in an OME-Zarr pyramid. Left out, it is halved until its sides are at most 512.",
     .optional = true, .range = "1..32"},
    {"rate", MR_INTEGER, "The samples a second of a sound file. Left out, it is the input's.",
     .optional = true, .range = "1..2147483647"},
    {"provenance", MR_FLAG,
     "Records the workflow, its parameters and the version, where the format has room.", "true"},
    {"append", MR_FLAG,
     "In a loop: each pass adds a row along a new first axis, or its rows to a table.", "false"},
    {0},
};

const mr_unit_type write_unit = {
    .name = "write",
    .help = "Writes an array to a file. The ending of the name picks the format: NumPy, TIFF, "
            "HDF5, Zarr, MRC, PNG, sound, CSV or raw. Values stay as they are, but a PNG of "
            "another type than "
            "u8 or "
            "u16 is scaled to its own range. The file appears whole or not at all, and replaces "
            "any earlier one. An HDF5 file keeps its groups and attributes. The unit refuses a "
            "file that the run reads or that another part of it writes, and an HDF5 file with "
            "datasets that the run does not write again.",
    .attributes = attributes,
    .define = define,
};
