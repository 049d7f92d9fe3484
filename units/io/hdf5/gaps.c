/* Telling a user which frames of a dataset lack data, and why. */
#include "units/io/hdf5/array.h"

#include <inttypes.h>

/* A sparse dataset can have more gaps than there is time to find. */
enum { MOST_GAPS = 200000, MOST_RANGES = 10, MOST_CAUSES = 3 };

typedef struct {
    int64_t first, end;
} frame_range;

typedef struct {
    GArray *ranges;
    GPtrArray *causes; /* one more than is told, if there are more */
} gap_list;

static bool note_gap(const box *gap, const char *cause, void *data)
{
    gap_list *list = data;
    const frame_range range = {gap->origin[0], gap->origin[0] + gap->shape.extent[0]};
    g_array_append_val(list->ranges, range);
    if (list->causes->len <= MOST_CAUSES &&
        !g_ptr_array_find_with_equal_func(list->causes, cause, g_str_equal, NULL))
        g_ptr_array_add(list->causes, g_strdup(cause));
    return list->ranges->len < MOST_GAPS;
}

static int by_first(const void *a, const void *b)
{
    const int64_t first = ((const frame_range *)a)->first, second = ((const frame_range *)b)->first;
    return (first > second) - (first < second);
}

static void join_ranges(GArray *ranges)
{
    g_array_sort(ranges, by_first);
    frame_range *all = (frame_range *)ranges->data;
    guint last = 0;
    for (guint place = 1; place < ranges->len; place++) {
        if (all[place].first > all[last].end)
            all[++last] = all[place];
        all[last].end = MAX(all[last].end, all[place].end);
    }
    g_array_set_size(ranges, last + 1);
}

static void append_frames(GString *text, GArray *ranges, mr_shape shape, bool is_complete)
{
    join_ranges(ranges);
    const frame_range *all = (frame_range *)ranges->data;
    const char *noun = shape.rank == 1 ? "element" : shape.rank == 2 ? "row" : "frame";
    const bool is_one = ranges->len == 1 && all->end - all->first == 1;
    g_string_append_printf(text, " in %s%s", noun, is_one ? "" : "s");
    int64_t untold = 0;
    for (guint place = 0; place < ranges->len; place++) {
        if (place >= MOST_RANGES) {
            untold += all[place].end - all[place].first;
            continue;
        }
        g_string_append_printf(text, "%s %" PRId64, place ? "," : "", all[place].first);
        if (all[place].end - all[place].first > 1)
            g_string_append_printf(text, " to %" PRId64, all[place].end - 1);
    }
    if (untold)
        g_string_append_printf(text, " and %" PRId64 " more", untold);
    g_string_append_printf(text, "%s (of %" PRId64 ", counted from 0)",
                           is_complete ? "" : " at least", shape.extent[0]);
}

char *describe_gaps(hdf5_array *array, bool is_for_filled)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(frame_range));
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    const gap_search search = {is_for_filled, note_gap, &(gap_list){ranges, causes}};
    const bool is_complete = array_find_gaps(array, &(box){array->shape}, &search);
    if (ranges->len == 0)
        return NULL;
    GString *text = g_string_new("lacks data");
    if (array->shape.rank > 0)
        append_frames(text, ranges, array->shape, is_complete);
    for (guint place = 0; place < causes->len; place++)
        g_string_append_printf(text, "%s %s", place ? "," : ":",
                               place < MOST_CAUSES ? (char *)causes->pdata[place] : "and more");
    return g_string_free(text, FALSE);
}
