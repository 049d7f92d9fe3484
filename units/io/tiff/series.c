/* Sorting the pages of a file into series, by what ImageJ, tifffile or MetaMorph has recorded. */
#include "units/io/tiff/reading.h"

static void clear_run(void *run)
{
    g_free(((tiff_run *)run)->path);
    g_free(((tiff_run *)run)->uuid);
}

static void free_series(void *memory)
{
    tiff_series *series = memory;
    g_array_unref(series->runs);
    g_clear_pointer(&series->notes, json_object_unref);
    g_free(series->name);
    g_free(series);
}

tiff_series *tiff_series_add(GPtrArray *list, mr_shape shape, int64_t pages)
{
    tiff_series *series = g_new(tiff_series, 1);
    *series = (tiff_series){
        .shape = shape, .pages = pages, .runs = g_array_new(FALSE, FALSE, sizeof(tiff_run))};
    g_array_set_clear_func(series->runs, clear_run);
    g_ptr_array_add(list, series);
    return series;
}

static void add_page(tiff_series *series, int64_t directory)
{
    const tiff_run run = {series->runs->len, directory, 1};
    g_array_append_val(series->runs, run);
}

/* Gives the series up to `count` pages from directory `next` on, and the directory after them. */
static guint take_pages(tiff_series *series, const tiff_source *source, guint next, int64_t count)
{
    for (; next < source->directories->len && series->runs->len < count; next++)
        if (!directory_at(source, next)->is_aside)
            add_page(series, next);
    return next;
}

static int64_t imagej_count(const char *description, const char *key)
{
    const char *found = strstr(description, key);
    return found ? CLAMP(g_ascii_strtoll(found + strlen(key), NULL, 10), 1, INT32_MAX) : 1;
}

/* The axes that count the pages of an ImageJ file. */
static mr_shape imagej_axes(const char *description, const tiff_page *page, mr_axis *names)
{
    static const char letters[] = "czt";
    int64_t counts[] = {imagej_count(description, "\nchannels="),
                        imagej_count(description, "\nslices="),
                        imagej_count(description, "\nframes=")};
    const int64_t images = imagej_count(description, "\nimages=");
    /* Some writers count a page's colours as channels. */
    if (counts[0] == page->samples && (page->has_planes || images == counts[1] * counts[2]))
        counts[0] = 1;
    const char *order = strstr(description, "\norder=");
    order = order ? order + strlen("\norder=") : letters;
    order = strspn(order, letters) == 3 ? order : letters;
    mr_shape axes = {0};
    for (int place = 2; place >= 0; place--) {
        const int64_t count = counts[strchr(letters, order[place]) - letters];
        if (count == 1)
            continue;
        names[axes.rank].name[0] = order[place];
        axes.extent[axes.rank++] = count;
    }
    const bool agree = images == 1 || images == mr_shape_count(axes) ||
                       (page->has_planes && images == mr_shape_count(axes) * page->samples);
    if (!agree)
        memset(names, 0, axes.rank * sizeof *names);
    return agree ? axes : MR_SHAPE(images);
}

static void add_imagej_series(GPtrArray *list, const tiff_source *source)
{
    const tiff_page *page = &directory_at(source, 0)->page;
    mr_axis names[3] = {0};
    mr_shape shape = imagej_axes(source->description, page, names);
    const int64_t pages = mr_shape_count(shape);
    if (pages <= 1)
        return;
    const mr_shape picture = tiff_picture_shape(page);
    for (int axis = 0; axis < picture.rank; axis++)
        shape.extent[shape.rank++] = picture.extent[axis];
    tiff_series *series = tiff_series_add(list, shape, pages);
    memcpy(series->axes, names, sizeof names);
    series->may_follow = true;
    take_pages(series, source, 0, pages);
}

/* The shape in tifffile's {"shape": [2, 3]} or older shape=(2, 3), or one of rank -1. */
static mr_shape listed_shape(const char *description)
{
    const char *text = description;
    if (text && *text == '{')
        text = strstr(text, "\"shape\":");
    if (!text)
        return (mr_shape){.rank = -1};
    mr_shape shape = {0};
    text += strcspn(text, ":=") + 1;
    for (text += strspn(text, "[( "); g_ascii_isdigit(*text) && shape.rank < MR_MAX_RANK;) {
        char *end;
        shape.extent[shape.rank++] = g_ascii_strtoll(text, &end, 10);
        text = end + strspn(end, ", ");
    }
    return *text == ']' || *text == ')' ? shape : (mr_shape){.rank = -1};
}

/* tifffile describes the first page of each array. Frames that were appended one by one each have
 * a description too, and are a plain stack. */
static void add_shaped_series(GPtrArray *list, const tiff_source *source)
{
    guint true_pages = 0;
    for (guint next = 0; next < source->directories->len; next++)
        true_pages += !directory_at(source, next)->is_aside;
    for (guint next = 0; next < source->directories->len;) {
        const tiff_directory *directory = directory_at(source, next);
        const mr_shape shape = listed_shape(directory->description);
        const int64_t pages =
            directory->is_aside ? -1 : tiff_match_axes(&directory->page, shape, &(page_axes){0});
        if (pages < 1 || (pages == 1 && true_pages > 1)) {
            next++;
            continue;
        }
        tiff_series *series = tiff_series_add(list, shape, pages);
        series->is_shaped = true;
        series->may_follow = strstr(directory->description, "\"truncated\": true") != NULL;
        next = take_pages(series, source, next, series->may_follow ? 1 : pages);
    }
}

static void add_described_series(GPtrArray *list, const tiff_source *source)
{
    const tiff_directory *first = directory_at(source, 0);
    if (tiff_is_imagej(source->description)) {
        add_imagej_series(list, source);
    } else if (first->metamorph_planes > 1) {
        const mr_shape shape =
            with_first_axis(tiff_picture_shape(&first->page), first->metamorph_planes);
        tiff_series *series = tiff_series_add(list, shape, first->metamorph_planes);
        series->may_follow = true;
        take_pages(series, source, 0, series->pages);
    } else {
        add_shaped_series(list, source);
    }
}

/* A flag for each directory: whether a series has it. */
static uint8_t *taken_directories(const GPtrArray *list, int64_t count)
{
    uint8_t *taken = g_malloc0(count);
    for (guint number = 0; number < list->len; number++) {
        const GArray *runs = ((tiff_series *)list->pdata[number])->runs;
        for (guint place = 0; place < runs->len; place++) {
            const tiff_run *run = &g_array_index(runs, tiff_run, place);
            const int64_t left = count - run->first;
            if (!run->path && left > 0)
                memset(taken + run->first, 1, run->count < 0 ? left : MIN(left, run->count));
        }
    }
    return taken;
}

/* The pages that nothing describes make a series for each type and shape. */
static void add_plain_series(GPtrArray *list, const tiff_source *source)
{
    g_autofree uint8_t *taken = taken_directories(list, source->directories->len);
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint number = 0; number < source->directories->len; number++) {
        const tiff_page *page = &directory_at(source, number)->page;
        if (taken[number] || directory_at(source, number)->is_aside)
            continue;
        const mr_shape picture = tiff_picture_shape(page);
        char *kind = g_strdup_printf("%d %s", page->type, mr_shape_text(picture).text);
        tiff_series *series = g_hash_table_lookup(kinds, kind);
        series = series ? series : tiff_series_add(list, picture, 0);
        g_hash_table_insert(kinds, kind, series);
        add_page(series, number);
        if (++series->pages > 1)
            series->shape = with_first_axis(picture, series->pages);
    }
}

GPtrArray *tiff_find_series(const tiff_source *source, bool plainly, char **metadata,
                            GError **error)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(free_series);
    if (!plainly && !tiff_add_ome_series(list, source, metadata, error))
        return NULL;
    if (!plainly && list->len == 0)
        add_described_series(list, source);
    add_plain_series(list, source);
    if (list->len > 0)
        return g_steal_pointer(&list);
    tiff_fail(&source->file, error);
    return NULL;
}
