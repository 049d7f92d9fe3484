/* Chooses the device for a run, and measures no more than the choice needs. */
#include "engine/rate/choose.h"

#include "engine/rate/trial.h"

enum { MOST_DEVICES = 256 };

/* No core does more in single precision: two 16-wide multiply-adds a cycle, at 6 GHz. */
#define CORE_GFLOPS (2 * 16 * 2 * 6.0)

typedef struct {
    mr_devices *devices;
    mr_type type;
    mr_measure_options options;
    int best;
    double seconds, gflops; /* of the best */
} contest;

int find_sound_devices(mr_devices *devices, const char *spec, int *places, int capacity,
                       mr_error **error)
{
    const int named = mr_devices_find(devices, spec, places, capacity, error);
    g_autoptr(GString) reasons = g_string_new(NULL);
    int count = 0;
    for (int i = 0; i < MIN(named, capacity); i++) {
        device *candidate = devices_at(devices, places[i]);
        g_autofree char *fault = device_fault_new(candidate);
        if (fault)
            g_string_append_printf(reasons, "%s (%s) is not used, since %s. ", candidate->id,
                                   candidate->name, fault);
        else
            places[count++] = places[i];
    }
    if (named > 0 && count == 0)
        error_set(error, MR_FAILED, "%sChoose another device, or have `millrace rate` test again",
                  reasons->str);
    return count;
}

static mr_type rated_type(mr_type type)
{
    return type == MR_F16 ? type : mr_type_inexact(type);
}

/* Whether a device that has no rating yet could take the lead. */
static bool has_a_chance(const contest *self, int place)
{
    if (self->best < 0)
        return true;
    /* The same card again would be about as fast, at the price of starting a second driver. */
    if (devices_same_card(self->devices, self->best, place))
        return false;
    const mr_target *target = &devices_at(self->devices, place)->traits.target;
    const double peak = CORE_GFLOPS / (mr_type_real(self->type) == MR_F64 ? 2 : 1);
    return !target->is_cpu || target->compute_units * peak > self->gflops;
}

static void measure(contest *self, int place)
{
    const device *entrant = devices_at(self->devices, place);
    event_say(&self->options.listener, MR_EVENT_NOTE, "rating %s (%s) in %s, this once",
              entrant->id, entrant->name, mr_type_name(self->type));
    g_autoptr(mr_error) error = NULL;
    if (!rate_type(self->devices, place, self->type, &self->options, &error))
        event_say(&self->options.listener, MR_EVENT_WARNING, "%s could not be rated: %s",
                  entrant->id, error->message);
}

static void enter(contest *self, int place)
{
    device *entrant = devices_at(self->devices, place);
    g_autoptr(JsonObject) entry = rating_find(entrant, self->type);
    if (!entry && has_a_chance(self, place)) {
        measure(self, place);
        entry = rating_find(entrant, self->type);
    }
    const double seconds = entry ? field_number(entry, "seconds") : 0;
    if (seconds > 0 && (self->best < 0 || seconds < self->seconds)) {
        self->best = place;
        self->seconds = seconds;
        self->gflops = field_number(entry, "gflops");
    }
}

/* Rated devices enter first, then GPUs and then CPUs, so that the fewest need measuring. */
static int turn_of(device *entrant, mr_type type)
{
    g_autoptr(JsonObject) entry = rating_find(entrant, type);
    return entry ? 0 : entrant->traits.target.is_cpu ? 2 : 1;
}

int choose_best_device(mr_devices *devices, const int *places, int count, mr_type type,
                       const mr_listener *listener, mr_error **error)
{
    contest self = {devices, rated_type(type), {.size = sizeof self.options}, .best = -1};
    if (listener)
        self.options.listener = *listener;
    g_autoptr(GArray) able = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < count; i++)
        if (device_has_type(devices_at(devices, places[i]), self.type))
            g_array_append_val(able, places[i]);
    /* Planning then narrows small arrays with a warning, and refuses large ones. */
    if (able->len == 0 && count > 0)
        return choose_best_device(devices, places, count, MR_F32, listener, error);
    if (able->len == 1)
        return g_array_index(able, int, 0);

    g_autofree int *turns = g_new(int, able->len);
    for (guint i = 0; i < able->len; i++)
        turns[i] = turn_of(devices_at(devices, g_array_index(able, int, i)), self.type);
    for (int turn = 0; turn <= 2; turn++)
        for (guint i = 0; i < able->len; i++)
            if (turns[i] == turn)
                enter(&self, g_array_index(able, int, i));
    if (self.best < 0)
        error_set(error, MR_FAILED,
                  "no device has a rating for %s: see `millrace rate`, or name one with --device",
                  mr_type_name(self.type));
    return self.best;
}

double device_rating_hint(mr_devices *devices, int place, mr_type type)
{
    return rating_stored(devices_at(devices, place), rated_type(type));
}

int mr_devices_select(mr_devices *devices, const char *spec, mr_type type,
                      const mr_listener *listener, mr_error **error)
{
    int places[MOST_DEVICES];
    const int count = find_sound_devices(devices, spec, places, MOST_DEVICES, error);
    const int best = count ? choose_best_device(devices, places, count, type, listener, error) : -1;
    if (best < 0 || device_has_type(devices_at(devices, best), type))
        return best;
    error_set(error, MR_FAILED, "no device computes in %s", mr_type_name(type));
    return -1;
}
