/* Measures and lists the ratings of devices. */
#include "engine/rate/reference.h"
#include "engine/rate/trial.h"
#include "units/builtin.h"

const mr_unit_type *rating_unit(void)
{
    const mr_unit_type *const *unit = builtin_units()->types;
    while (!(*unit)->tuning || !(*unit)->tuning->rates_devices)
        unit++;
    return *unit;
}

bool rate_type(mr_devices *devices, int place, mr_type type, const mr_measure_options *options,
               mr_error **error)
{
    g_autoptr(trial) test = trial_new(devices, place, rating_unit(), type, options, error);
    g_autofree char *plan = test ? trial_plan(test, error) : NULL;
    const double seconds = plan ? trial_time(test, error) : -1;
    if (seconds < 0)
        return false;
    if (seconds == 0)
        event_say(&options->listener, MR_EVENT_WARNING,
                  "%s gave a wrong %s matrix product, and is not used until it is rated again",
                  devices_at(devices, place)->id, mr_type_name(type));
    trial_store_rating(test, seconds);
    return true;
}

bool mr_devices_rate(mr_devices *devices, int place, const mr_measure_options *options,
                     mr_error **error)
{
    mr_measure_options taken;
    device *rated = measured_device(devices, place, error);
    if (!rated || !measure_options_take(&taken, options, error))
        return false;
    g_autoptr(GError) cause = NULL;
    if (!device_open(rated, &cause) || !device_self_test(rated, true, &cause))
        return error_from_glib(error, MR_FAILED, g_steal_pointer(&cause));
    taken.unit = NULL;
    g_autofree char *work = g_strdup_printf("rating %s", rated->id);
    mr_event progress = {MR_EVENT_PROGRESS, work, .total = MR_C128 - MR_F16 + 2};
    for (mr_type type = MR_F16; type <= MR_C128; type++, progress.done++) {
        event_send(&taken.listener, &progress);
        if (trial_applies(rated, rating_unit(), type, &taken) &&
            !rate_type(devices, place, type, &taken, error))
            return false;
    }
    /* 256 MiB, which no cache holds, unless the caller asks for small trials. */
    const int64_t side = taken.side ? MIN(taken.side, RATING_SIDE) : RATING_SIDE;
    const double bandwidth = measure_copy(rated, 64 * side * side, &cause);
    if (cause)
        return error_from_glib(error, MR_FAILED, g_steal_pointer(&cause));
    bandwidth_store(rated, bandwidth);
    progress.done = progress.total;
    event_send(&taken.listener, &progress);
    return true;
}

static void add_rating(JsonArray *list, struct stores *stores, JsonObject *entry, const char *id)
{
    if (!entry || field_number(entry, "seconds") == 0)
        return;
    JsonObject *row = json_object_new();
    json_object_set_string_member(row, "device", id ? id : entry_text(entry, "name"));
    const char *const texts[] = {"name", "backend", "driver", "dtype"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        json_object_set_string_member(row, texts[i], entry_text(entry, texts[i]));
    json_object_set_double_member(row, "seconds", field_number(entry, "seconds"));
    json_object_set_double_member(row, "gflops", field_number(entry, "gflops"));
    json_object_set_double_member(row, "rating", rating_of(stores, entry));
    json_array_add_object_element(list, row);
}

char *mr_ratings_describe(mr_devices *devices, int place)
{
    struct stores *stores = stores_of(devices);
    JsonArray *list = json_array_new();
    device *one = measured_device(devices, place, NULL);
    for (mr_type type = MR_F16; one && type <= MR_C128; type++) {
        g_autoptr(JsonObject) entry = rating_find(one, type);
        add_rating(list, stores, entry, one->id);
    }
    g_autoptr(GPtrArray) known = database_entries(stores->ratings);
    for (guint i = 0; place == -1 && i < known->len; i++)
        add_rating(list, stores, known->pdata[i], NULL);
    return json_finish(json_of_array(list));
}
