/* Looking up the pages of a series, in one file or several. */
#include "units/io/tiff/reading.h"

#include <inttypes.h>

static int64_t match_in_order(const tiff_page *page, mr_shape shape, bool planes_first,
                              page_axes *layout)
{
    layout->planes_first = planes_first;
    layout->page_shape = planes_first ? MR_SHAPE(page->samples, page->height, page->width)
                                      : MR_SHAPE(page->height, page->width, page->samples);
    int axis = shape.rank;
    for (int place = 2; place >= 0; place--) {
        layout->axes[place] = -1;
        if (layout->page_shape.extent[place] == 1)
            continue;
        do
            axis--;
        while (axis >= 0 && shape.extent[axis] == 1);
        if (axis < 0 || shape.extent[axis] != layout->page_shape.extent[place])
            return -1;
        layout->axes[place] = axis;
    }
    return mr_shape_span(shape, 0, axis);
}

int64_t tiff_match_axes(const tiff_page *page, mr_shape shape, page_axes *axes)
{
    if (shape.rank < 0 || mr_shape_count(shape) <= 0)
        return -1;
    const int64_t pages = page->has_planes ? match_in_order(page, shape, true, axes) : -1;
    return pages >= 0 ? pages : match_in_order(page, shape, false, axes);
}

/* One file's turn at giving its pages to a stack. */
typedef struct {
    tiff_stack *stack;
    const tiff_series *series;
    const tiff_source *source;
    guint file;
    uint8_t *taken; /* for each directory */
} file_turn;

static bool add_run(const file_turn *turn, const tiff_run *run, GError **error)
{
    tiff_stack *stack = turn->stack;
    const int64_t room =
        MIN(turn->source->directories->len - run->first, turn->series->pages - run->position);
    for (int64_t step = 0; step < (run->count < 0 ? room : MIN(room, run->count)); step++) {
        const int64_t number = run->first + step;
        const tiff_directory *directory = directory_at(turn->source, number);
        const tiff_page *page = &directory->page, *first = &stack->first;
        if (!directory->is_readable)
            return tiff_fail(&turn->source->file, error);
        if (turn->taken[number]++)
            return file_fail(error, "its page %" PRId64 " is given two places" OR_TAKE_PAGES,
                             number + 1);
        if (stack->places->len == 0)
            stack->first = *page;
        if (!tiff_pages_alike(page, first))
            return file_fail(
                error, "its page %" PRId64 " is %s %s, and unlike the first, which is %s %s",
                number + 1, mr_type_name(page->type), mr_shape_text(tiff_picture_shape(page)).text,
                mr_type_name(first->type), mr_shape_text(tiff_picture_shape(first)).text);
        const page_place place = {run->position + step, turn->file, directory->offset,
                                  page->offset};
        g_array_append_val(stack->places, place);
    }
    return true;
}

static bool add_runs(tiff_stack *stack, const tiff_series *series, const tiff_source *source,
                     const GPtrArray *runs, GError **error)
{
    g_autofree uint8_t *taken = g_malloc0(source->directories->len);
    const file_turn turn = {stack, series, source, stack->paths->len, taken};
    g_ptr_array_add(stack->paths, g_strdup(source->path));
    for (guint place = 0; runs && place < runs->len; place++)
        if (!add_run(&turn, runs->pdata[place], error))
            return false;
    return true;
}

static bool add_other_file(tiff_stack *stack, const tiff_series *series, const GPtrArray *runs,
                           GError **error)
{
    const tiff_run *run = runs->pdata[0];
    g_autoptr(GError) cause = NULL;
    g_autoptr(tiff_source) source = tiff_source_open(run->path, &cause);
    if (source && run->uuid && strstr(source->description, "urn:uuid:") &&
        !strstr(source->description, run->uuid))
        file_fail(&cause, "it belongs to another set of files");
    return (source && !cause && tiff_source_survey(source, &cause) &&
            add_runs(stack, series, source, runs, &cause)) ||
           file_fail(error, "its series goes on in '%s': %s" OR_TAKE_PAGES, run->path,
                     cause->message);
}

/* Opens each file once, and one at a time. */
static bool add_files(tiff_stack *stack, const tiff_source *source, const tiff_series *series,
                      GError **error)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint place = 0; place < series->runs->len; place++) {
        tiff_run *run = &g_array_index(series->runs, tiff_run, place);
        char *path = run->path ? run->path : source->path;
        if (!g_hash_table_contains(by_path, path)) {
            g_ptr_array_add(files, g_ptr_array_new());
            g_hash_table_insert(by_path, path, files->pdata[files->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_path, path), run);
    }
    const GPtrArray *own = g_hash_table_lookup(by_path, source->path);
    bool added = add_runs(stack, series, source, own, error);
    for (guint place = 0; added && place < files->len; place++)
        added =
            files->pdata[place] == own || add_other_file(stack, series, files->pdata[place], error);
    return added;
}

static int compare_places(const void *first, const void *second)
{
    const page_place *a = first, *b = second;
    return (a->position > b->position) - (a->position < b->position);
}

static bool check_whole(tiff_stack *stack, const tiff_series *series, GError **error)
{
    g_array_sort(stack->places, compare_places);
    const int64_t found = stack->places->len;
    stack->is_flat =
        series->may_follow && found == 1 && series->pages > 1 && stack->first.offset >= 0;
    int64_t next = 0;
    while (next < found && g_array_index(stack->places, page_place, next).position == next)
        next++;
    if (stack->is_flat || (next == series->pages && next == found))
        return true;
    const bool is_doubled =
        next < found && g_array_index(stack->places, page_place, next).position < next;
    return file_fail(error,
                     "it is truncated or damaged: %s takes %" PRId64 " pages, and page %" PRId64
                     " of them is %s" OR_TAKE_PAGES,
                     mr_shape_text(series->shape).text, series->pages, next + !is_doubled,
                     is_doubled ? "given twice" : "missing");
}

static bool settle_shape(tiff_stack *stack, const tiff_series *series, GError **error)
{
    const tiff_page *page = &stack->first;
    mr_shape *shape = &stack->shape;
    /* OME keeps colours where they are stored. */
    if (series->is_ome && page->has_planes && shape->rank >= 3 &&
        shape->extent[shape->rank - 1] == page->samples) {
        int64_t *last = shape->extent + shape->rank - 3;
        memmove(last + 1, last, 2 * sizeof *last);
        *last = page->samples;
    }
    if (mr_shape_count(*shape) < 0)
        return file_fail(error, "its shape, %s, is too large", mr_shape_text(*shape).text);
    const int64_t pages = series->is_ome || series->is_shaped
                              ? tiff_match_axes(page, *shape, &stack->layout)
                              : match_in_order(page, *shape, false, &stack->layout);
    return (pages == series->pages &&
            (!stack->is_flat || page->has_planes == stack->layout.planes_first)) ||
           file_fail(error,
                     "its pages, of %s, do not make up the %s that it describes" OR_TAKE_PAGES,
                     mr_shape_text(tiff_picture_shape(page)).text, mr_shape_text(*shape).text);
}

tiff_stack *tiff_stack_new(const tiff_source *source, const tiff_series *series, GError **error)
{
    g_autoptr(tiff_stack) stack = g_new(tiff_stack, 1);
    *stack = (tiff_stack){
        .shape = series->shape,
        .paths = g_ptr_array_new_with_free_func(g_free),
        .places = g_array_new(FALSE, FALSE, sizeof(page_place)),
    };
    return add_files(stack, source, series, error) && check_whole(stack, series, error) &&
                   settle_shape(stack, series, error)
               ? g_steal_pointer(&stack)
               : NULL;
}

void tiff_stack_free(tiff_stack *stack)
{
    g_ptr_array_unref(stack->paths);
    g_array_unref(stack->places);
    g_free(stack);
}
