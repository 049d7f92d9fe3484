/* Reading one series of a TIFF file as an array. */
#include "units/io/chunked.h"
#include "units/io/flat.h"
#include "units/io/tiff/reading.h"

typedef struct {
    tiff_stack *stack;
    int threads;
    tiff_source *sources[]; /* for each thread, the file that it used last or NULL */
} tiff_reader;

static bool is_in_own_file(const tiff_series *series)
{
    for (guint place = 0; place < series->runs->len; place++)
        if (!g_array_index(series->runs, tiff_run, place).path)
            return true;
    return false;
}

static bool is_called(const tiff_series *series, guint number, const char *dataset)
{
    guint64 wanted;
    if (g_ascii_string_to_unsigned(dataset, 10, 0, G_MAXUINT64, &wanted, NULL))
        return wanted == number;
    return g_strcmp0(series->name, dataset) == 0;
}

static char *some_series(const GPtrArray *list)
{
    enum { SHOWN = 6 };
    GString *text = g_string_new(NULL);
    for (guint number = 0; number < MIN(list->len, SHOWN); number++) {
        const tiff_series *series = list->pdata[number];
        g_string_append_printf(text, "%s%u", number ? ", " : "", number);
        if (series->name)
            g_string_append_printf(text, " ('%s')", series->name);
        g_string_append_printf(text, " is %s", mr_shape_text(series->shape).text);
    }
    return g_string_free(g_string_append(text, list->len > SHOWN ? ", ..." : ""), FALSE);
}

/* The series that `dataset` names, or else the only one that has pages in this file. */
static const tiff_series *choose_series(const GPtrArray *list, const char *dataset, GError **error)
{
    /* A workflow that serves HDF5 files too passes their kind of name along. */
    if (dataset &&
        (g_str_equal(dataset, ALL_PAGES) || (list->len == 1 && !g_ascii_isdigit(*dataset))))
        dataset = NULL;
    const tiff_series *chosen = NULL;
    guint count = 0;
    for (guint number = 0; number < list->len; number++) {
        const tiff_series *series = list->pdata[number];
        if (dataset ? is_called(series, number, dataset) : is_in_own_file(series)) {
            chosen = series;
            count++;
        }
    }
    if (count == 1 || (list->len == 1 && !dataset))
        return chosen ? chosen : list->pdata[0];
    g_autofree char *some = some_series(list);
    file_fail(error, "it has %u series, of which %s; say which with dataset, as in dataset: 0",
              list->len, some);
    return NULL;
}

static mr_shape grain_of(const tiff_stack *stack)
{
    const tiff_page *page = &stack->first;
    const mr_shape piece = stack->layout.planes_first
                               ? MR_SHAPE(1, page->piece_height, page->piece_width)
                               : MR_SHAPE(page->piece_height, page->piece_width, page->samples);
    mr_shape grain = shape_of_ones(stack->shape.rank);
    for (int place = 0; place < 3 && page->offset < 0; place++)
        if (stack->layout.axes[place] >= 0)
            grain.extent[stack->layout.axes[place]] = piece.extent[place];
    return grain;
}

static void describe_stack(file_reader *reader, const tiff_series *series)
{
    const tiff_reader *self = reader->state;
    const tiff_stack *stack = self->stack;
    reader->type = stack->first.type;
    reader->shape = stack->shape;
    reader->grain = grain_of(stack);
    reader->big_endian = self->sources[0]->big_endian;
    reader->offset = stack->is_flat ? stack->first.offset : 0;
    reader->keeps_axes = series->is_ome && series->pages > 1;
    reader->is_one_frame = series->is_ome || (!stack->layout.planes_first && series->pages == 1 &&
                                              stack->shape.rank == 3 &&
                                              stack->shape.extent[0] == stack->first.height &&
                                              stack->shape.extent[1] == stack->first.width);
    tiff_take_meaning(self->sources[0], series, stack, reader);
    reader->other_parts = stack->paths->len - 1;
    for (guint place = 1; place < stack->paths->len; place++)
        g_ptr_array_add(reader->sources, g_strdup(stack->paths->pdata[place]));
}

bool tiff_open(file_reader *reader, GError **error)
{
    const int threads = mr_core_count();
    tiff_reader *self = reader->state = g_malloc0(sizeof *self + threads * sizeof(tiff_source *));
    self->threads = threads;
    self->sources[0] = tiff_source_open(reader->path, error);
    if (!self->sources[0] || !tiff_source_survey(self->sources[0], error))
        return false;
    const char *dataset = reader->options.dataset;
    g_autofree char *metadata = NULL;
    g_autoptr(GPtrArray) list =
        tiff_find_series(self->sources[0], g_strcmp0(dataset, ALL_PAGES) == 0, &metadata, error);
    const tiff_series *series = list ? choose_series(list, dataset, error) : NULL;
    self->stack = series ? tiff_stack_new(self->sources[0], series, error) : NULL;
    if (!self->stack)
        return false;
    describe_stack(reader, series);
    if (metadata)
        g_ptr_array_add(reader->sources, g_steal_pointer(&metadata));
    g_autoptr(GError) cause = NULL;
    return !self->stack->is_flat || flat_check_size(reader, reader->size, &cause) ||
           file_fail(error, "%s" OR_TAKE_PAGES, cause->message);
}

GPtrArray *tiff_list_series(const char *path, GError **error)
{
    g_autoptr(tiff_source) source = tiff_source_open(path, error);
    g_autofree char *metadata = NULL;
    g_autoptr(GPtrArray) list = source && tiff_source_survey(source, error)
                                    ? tiff_find_series(source, false, &metadata, error)
                                    : NULL;
    if (!list)
        return NULL;
    GPtrArray *entries = g_ptr_array_new_with_free_func(file_entry_free);
    if (choose_series(list, NULL, NULL))
        return entries;
    for (guint number = 0; number < list->len; number++) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(tiff_stack) stack = tiff_stack_new(source, list->pdata[number], &cause);
        file_entry *entry = g_new0(file_entry, 1);
        if (stack)
            *entry = (file_entry){.is_array = true,
                                  .type = stack->first.type,
                                  .shape = stack->shape,
                                  .grain = grain_of(stack)};
        entry->name = g_strdup_printf("%u", number);
        entry->problem = cause ? g_strdup(cause->message) : NULL;
        g_ptr_array_add(entries, entry);
    }
    return entries;
}

static bool read_page(const tiff_stack *stack, tiff_source **held, int64_t number,
                      const int64_t *origin, const mr_array *block, GError **error)
{
    const page_place place = g_array_index(stack->places, page_place, number);
    const char *path = stack->paths->pdata[place.file];
    if (*held && strcmp((*held)->path, path) != 0)
        g_clear_pointer(held, tiff_source_free);
    tiff_source *source = *held = *held ? *held : tiff_source_open(path, error);
    if (!source)
        return false;
    if (place.offset >= 0 && stack->first.has_planes == stack->layout.planes_first) {
        const flat_array page = {read_bytes, &source->descriptor, place.offset,
                                 stack->layout.page_shape, source->big_endian};
        return flat_read_region(&page, origin, block, error);
    }
    TIFF *library = source->file.library;
    tiff_page page;
    *source->file.cause = '\0';
    if (TIFFCurrentDirOffset(library) != place.directory &&
        !TIFFSetSubDirectory(library, place.directory))
        return tiff_fail(&source->file, error);
    if (!tiff_page_survey(&source->file, source->size, &page, error))
        return false;
    if (!tiff_pages_alike(&page, &stack->first))
        return file_fail(error, "it has changed while it was being read");
    if (tiff_page_decode(&source->file, &page, stack->layout.planes_first, origin, block, error))
        return true;
    g_prefix_error(error, "page %" G_GINT64_FORMAT "%s%s: ", number, place.file ? ", in " : "",
                   place.file ? path : "");
    return false;
}

/* Each page of a block is read in the same bands of rows. */
typedef struct {
    file_reader *reader;
    const int64_t *origin;
    const mr_array *block;
    int leading;       /* the axes that count pages */
    int64_t corner[3]; /* of a page's part of the block */
    mr_shape part;
    int64_t bands, band_rows, top;
} page_job;

static bool read_band(int64_t item, int thread, void *data, GError **error)
{
    const page_job *job = data;
    tiff_reader *self = job->reader->state;
    const int64_t page = item / job->bands, top = job->top + item % job->bands * job->band_rows;
    int64_t place[MR_MAX_RANK] = {0}, number = 0;
    mr_shape pages = job->block->shape;
    pages.rank = job->leading;
    grid_step(pages, page, place);
    for (int axis = 0; axis < job->leading; axis++)
        number = number * job->reader->shape.extent[axis] + job->origin[axis] + place[axis];

    const int64_t corner[3] = {MAX(top, job->corner[0]), job->corner[1], job->corner[2]};
    const int64_t rows = job->part.extent[0], row = page * rows + corner[0] - job->corner[0];
    mr_array band = {job->block->type, job->part};
    band.shape.extent[0] = MIN(top + job->band_rows, job->corner[0] + rows) - corner[0];
    band.data =
        (char *)job->block->data + row * mr_shape_span(job->part, 1, 3) * mr_type_size(band.type);
    if (read_page(self->stack, &self->sources[thread], number, corner, &band, error))
        return true;
    const guint file = g_array_index(self->stack->places, page_place, number).file;
    if (file > 0)
        g_prefix_error(error, "in '%s': ", (char *)self->stack->paths->pdata[file]);
    return false;
}

bool tiff_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error)
{
    enum { BANDS_FOR_A_THREAD = 4 };
    const tiff_reader *self = reader->state;
    const tiff_stack *stack = self->stack;
    if (stack->is_flat)
        return flat_read(reader, origin, block, error);

    page_job job = {reader, origin, block, block->shape.rank, .part = shape_of_ones(3)};
    for (int place = 2; place >= 0; place--) {
        if (stack->layout.axes[place] < 0)
            continue;
        job.leading = stack->layout.axes[place];
        job.corner[place] = origin[job.leading];
        job.part.extent[place] = block->shape.extent[job.leading];
    }
    /* Where planes come first, they take the place of rows. */
    const int64_t step = stack->layout.planes_first ? 1 : stack->first.piece_height;
    const int64_t pages = mr_shape_span(block->shape, 0, job.leading);
    job.top = job.corner[0] / step * step;
    const int64_t rows = job.corner[0] + job.part.extent[0] - job.top,
                  steps = (rows - 1) / step + 1;
    const size_t bytes = mr_array_bytes(block);
    const int threads =
        stack->first.offset >= 0
            ? 1
            : MIN(threads_for(pages * steps, bytes / (pages * steps), bytes), self->threads);
    const int64_t wanted = threads == 1 ? 1 : (BANDS_FOR_A_THREAD * threads - 1) / pages + 1;
    job.band_rows = ((steps - 1) / wanted + 1) * step;
    job.bands = (rows - 1) / job.band_rows + 1;
    return work_on_items(pages * job.bands, threads, read_band, &job, error);
}

void tiff_close(file_reader *reader)
{
    g_autofree tiff_reader *self = reader->state;
    if (!self)
        return;
    for (int thread = 0; thread < self->threads; thread++)
        g_clear_pointer(&self->sources[thread], tiff_source_free);
    g_clear_pointer(&self->stack, tiff_stack_free);
}
