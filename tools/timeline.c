/* Two views of what a profiled run did. */
#include "timeline.h"
#include "json.h"
#include "output.h"
#include "table.h"

#include <millrace/tuning.h>

/* All the times that one step ran. */
typedef struct {
    const char *name, *kind;
    char *units;
    int count;
    double seconds, bytes;
} total;

static void total_free(void *memory)
{
    g_free(((total *)memory)->units);
    g_free(memory);
}

static int longest_first(const void *a, const void *b)
{
    const total *first = *(total *const *)a, *second = *(total *const *)b;
    return (first->seconds < second->seconds) - (first->seconds > second->seconds);
}

static GPtrArray *add_up(JsonArray *events)
{
    GPtrArray *totals = g_ptr_array_new_with_free_func(total_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < json_array_get_length(events); i++) {
        JsonObject *event = json_array_get_object_element(events, i);
        const char *name = member_text(event, "name"), *kind = member_text(event, "kind");
        g_autofree char *units = member_shown(event, "units");
        g_autofree char *key = g_strjoin("\n", name, kind, units, NULL);
        total *sum = g_hash_table_lookup(known, key);
        if (!sum) {
            sum = g_memdup2(&(total){name, kind, g_steal_pointer(&units)}, sizeof *sum);
            g_hash_table_insert(known, g_steal_pointer(&key), sum);
            g_ptr_array_add(totals, sum);
        }
        sum->count++;
        sum->seconds += member_number(event, "seconds");
        sum->bytes += member_number(event, "bytes");
    }
    g_ptr_array_sort(totals, longest_first);
    return totals;
}

static double stored_copy_rate(mr_devices *devices, int place)
{
    g_autoptr(JsonNode) device = take_json(mr_devices_describe(devices, place));
    return member_number(json_node_get_object(device), "copy_bytes_per_second");
}

/* Zero if there is no one rate to compare with. */
static double copy_rate(const mr_run *run, mr_devices *devices)
{
    const int place = mr_run_device(run, 0);
    if (place < 0 || mr_run_device(run, 1) >= 0)
        return 0;
    const mr_measure_options once = {.size = sizeof once, .types = "f32", .listener = terminal};
    if (stored_copy_rate(devices, place) == 0)
        mr_devices_rate(devices, place, &once, NULL);
    return stored_copy_rate(devices, place);
}

static bool is_transfer(const total *step)
{
    return g_str_equal(step->kind, "upload") || g_str_equal(step->kind, "download");
}

static bool stays_on_device(const total *step)
{
    return !is_transfer(step) && !g_str_equal(step->kind, "host");
}

void print_profile(const mr_run *run, mr_devices *devices)
{
    g_autoptr(JsonNode) events = take_json(mr_run_timeline(run));
    g_autoptr(GPtrArray) totals = add_up(json_node_get_array(events));
    const double limit = copy_rate(run, devices);
    double device_seconds = 0;
    g_autoptr(table) rows = TABLE("step", ">times", ">ms", ">GB/s", ">of copy", "units");
    for (guint i = 0; i < totals->len; i++) {
        const total *step = totals->pdata[i];
        const double rate = step->seconds > 0 ? step->bytes / step->seconds : 0;
        const bool compares = rate > 0 && limit > 0 && stays_on_device(step);
        table_text(rows, is_transfer(step) ? step->kind : step->name);
        table_cell(rows, "%d", step->count);
        table_cell(rows, "%.3f", 1e3 * step->seconds);
        table_cell(rows, rate > 0 ? "%.1f" : "-", rate / 1e9);
        table_cell(rows, compares ? "%.0f%%" : "-", compares ? 100 * rate / limit : 0);
        table_text(rows, step->units);
        device_seconds += stays_on_device(step) ? step->seconds : 0;
    }
    table_wrap(rows, PAGE_WIDTH);
    table_print(rows, stderr);
    fprintf(stderr, "device time: %.3f ms\n", 1e3 * device_seconds);
    if (limit > 0)
        fprintf(stderr, "measured copy rate: %.1f GB/s, read and written\n", limit / 1e9);
    g_autoptr(JsonNode) report = take_json(mr_run_report(run));
    if (member_number(json_node_get_object(report), "compiled") > 0)
        note("Kernels were built in this run. Some drivers finish that at the first launch, so run "
             "again for steady times.");
}

/* Adds an event to one track, with no arguments yet. */
static JsonObject *add_event(JsonArray *trace, const char *phase, const char *name, guint track)
{
    JsonObject *event = json_object_new();
    json_object_set_string_member(event, "ph", phase);
    json_object_set_string_member(event, "name", name);
    json_object_set_int_member(event, "pid", 1);
    json_object_set_int_member(event, "tid", track + 1);
    json_object_set_object_member(event, "args", json_object_new());
    json_array_add_object_element(trace, event);
    return event;
}

static guint find_track(JsonArray *trace, GPtrArray *tracks, const char *name)
{
    guint track;
    if (g_ptr_array_find_with_equal_func(tracks, name, g_str_equal, &track))
        return track;
    JsonObject *event = add_event(trace, "M", "thread_name", tracks->len);
    json_object_set_string_member(json_object_get_object_member(event, "args"), "name", name);
    g_ptr_array_add(tracks, (char *)name);
    return tracks->len - 1;
}

char *trace_text(const mr_run *run)
{
    g_autoptr(JsonNode) timeline = take_json(mr_run_timeline(run));
    g_autoptr(GPtrArray) tracks = g_ptr_array_new();
    JsonArray *steps = json_node_get_array(timeline), *trace = json_array_new();
    for (guint i = 0; i < json_array_get_length(steps); i++) {
        JsonObject *step = json_array_get_object_element(steps, i);
        g_autofree char *units = member_shown(step, "units");
        const guint track = find_track(trace, tracks, member_text(step, "track"));
        JsonObject *event =
            add_event(trace, "X", *units ? units : member_text(step, "name"), track);
        json_object_set_string_member(event, "cat", member_text(step, "kind"));
        json_object_set_double_member(event, "ts", 1e6 * member_number(step, "start"));
        json_object_set_double_member(event, "dur", 1e6 * member_number(step, "seconds"));
        JsonObject *details = json_object_get_object_member(event, "args");
        json_object_set_string_member(details, "step", member_text(step, "name"));
        json_object_set_int_member(details, "bytes", (gint64)member_number(step, "bytes"));
    }
    g_autoptr(JsonObject) document = json_object_new();
    json_object_set_array_member(document, "traceEvents", trace);
    return object_text(document);
}
