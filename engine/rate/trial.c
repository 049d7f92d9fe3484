/* Runs, checks and times the trial that a unit type declares. */
#include "engine/rate/trial.h"

#include "engine/run/run.h"

enum { TIMINGS = 5, MOST_INPUTS = 8, MOST_SIDE = 16384 };

struct trial {
    mr_devices *devices;
    device *device;
    const mr_tuning *tuning;
    mr_type type;
    int64_t side;
    int count;
    char *names[MOST_INPUTS];
    mr_array inputs[MOST_INPUTS];
    uint64_t seed;
    mr_workflow *workflow;
    mr_run *run;
};

device *measured_device(mr_devices *devices, int place, mr_error **error)
{
    device *found = devices_at(devices, place);
    if (!found)
        error_set(error, MR_INVALID, "there is no device at place %d", place);
    return found;
}

bool device_has_type(const device *self, mr_type type)
{
    return mr_type_real(type) != MR_F64 || self->traits.target.has_f64;
}

static bool lists_type(const char *list, mr_type type)
{
    g_auto(GStrv) names = g_strsplit_set(list, ", ", -1);
    return g_strv_contains((const char *const *)names, mr_type_name(type));
}

static bool is_complete(const mr_tuning *tuning)
{
    return tuning && tuning->parameters && tuning->types && tuning->trial && tuning->inputs &&
           tuning->is_right && tuning->operations;
}

bool trial_applies(const device *self, const mr_unit_type *unit, mr_type type,
                   const mr_measure_options *options)
{
    return is_complete(unit->tuning) && type >= MR_F16 && lists_type(unit->tuning->types, type) &&
           device_has_type(self, type) && (!options->types || lists_type(options->types, type)) &&
           (!options->unit || g_str_equal(options->unit, unit->name));
}

bool measure_options_take(mr_measure_options *options, const mr_measure_options *given,
                          mr_error **error)
{
    *options = (mr_measure_options){.size = sizeof *options};
    options_take(options, sizeof *options, given);
    if (options->seconds == 0)
        options->seconds = 120;
    if (!(options->seconds > 0 && options->seconds <= 1e6))
        return error_set(error, MR_INVALID,
                         "the time for tuning must be between 0 and 1e6 seconds");
    if (options->side < 0 || options->side > MOST_SIDE)
        return error_set(error, MR_INVALID, "a trial's side must be from 1 to %d", MOST_SIDE);
    g_auto(GStrv) names = g_strsplit_set(options->types ? options->types : "", ", ", -1);
    for (char **name = names; *name; name++) {
        mr_type type;
        if (**name && !(mr_type_parse(*name, &type) && type >= MR_F16))
            return error_set(error, MR_INVALID, "'%s' is not f16, f32, f64, c64 or c128", *name);
    }
    return true;
}

/* Large enough to fill the device, and small enough to take well under a second. */
static int64_t suited_side(const mr_target *target)
{
    if (target->compute_units < 2)
        return 256;
    return target->is_cpu || target->compute_units < 32 ? 1024 : RATING_SIDE;
}

static bool make_inputs(trial *self, mr_declared_input *declared, mr_error **error)
{
    g_auto(GStrv) names = g_strsplit(self->tuning->inputs, " ", MOST_INPUTS);
    for (; names[self->count]; self->count++) {
        mr_array *input = &self->inputs[self->count];
        *input = (mr_array){self->type, MR_SHAPE(self->side, self->side)};
        input->data = g_try_malloc(mr_array_bytes(input));
        if (!input->data)
            return error_set(error, MR_FAILED, "there is no memory for a trial of this size");
        self->names[self->count] = g_strdup(names[self->count]);
        declared[self->count] =
            (mr_declared_input){self->names[self->count], input->type, input->shape};
    }
    return true;
}

trial *trial_new(mr_devices *devices, int place, const mr_unit_type *unit, mr_type type,
                 const mr_measure_options *options, mr_error **error)
{
    device *chosen = devices_at(devices, place);
    g_autoptr(trial) self = g_new(trial, 1);
    *self = (trial){
        .devices = devices,
        .device = chosen,
        .tuning = unit->tuning,
        .type = type,
        .side = options->side ? options->side : suited_side(&chosen->traits.target),
    };
    mr_declared_input declared[MOST_INPUTS + 1] = {0};
    if (!make_inputs(self, declared, error))
        return NULL;
    const mr_load_options load = {
        .size = sizeof load, .plugins = options->plugins, .inputs = declared};
    g_autofree char *name = g_strdup_printf("the trial of %s", unit->name);
    self->workflow = mr_workflow_parse(unit->tuning->trial, name, &load, error);
    return self->workflow ? g_steal_pointer(&self) : NULL;
}

void trial_free(trial *self)
{
    g_clear_pointer(&self->run, mr_run_free);
    g_clear_pointer(&self->workflow, mr_workflow_free);
    for (int i = 0; i < self->count; i++) {
        g_free(self->names[i]);
        g_free(self->inputs[i].data);
    }
    g_free(self);
}

double trial_gflops(const trial *self, double seconds)
{
    return self->tuning->operations(self->type, self->side) / seconds * 1e-9;
}

void trial_store_rating(const trial *self, double seconds)
{
    measured_product measured = {.side = self->side};
    if (seconds > 0) {
        measured.gflops = trial_gflops(self, seconds);
        measured.seconds =
            self->tuning->operations(self->type, RATING_SIDE) / measured.gflops / 1e9;
    }
    rating_store(self->device, self->type, &measured);
}

/* Unlike other runs, a trial may use a device whose last product was wrong. */
static bool take_named_device(mr_run *run, mr_devices *devices, mr_error **error)
{
    int place = 0;
    if (!mr_devices_find(devices, run->session.options.device, &place, 1, error))
        return false;
    device *named = devices_at(devices, place);
    GError *cause = NULL;
    if (!device_open(named, &cause) || !device_self_test(named, false, &cause))
        return error_from_glib(error, MR_FAILED, cause);
    g_array_append_val(run->places, place);
    g_array_set_size(run->ratings, 1);
    g_ptr_array_add(run->devices, named);
    return true;
}

char *trial_plan(trial *self, mr_error **error)
{
    g_clear_pointer(&self->run, mr_run_free);
    const mr_run_options options = {.size = sizeof options, .device = self->device->id};
    self->run = run_new(self->workflow, self->devices, take_named_device, &options, error);
    g_autofree char *text = self->run ? mr_run_plan(self->run) : NULL;
    return text ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1) : NULL;
}

double trial_time(trial *self, mr_error **error)
{
    /* New numbers each time, so that what an earlier plan left in memory cannot pass. */
    for (int i = 0; i < self->count; i++) {
        mr_array_randomise(&self->inputs[i], ++self->seed);
        if (!mr_run_bind(self->run, self->names[i], &self->inputs[i], error))
            return -1;
    }
    if (!mr_run_execute(self->run, error))
        return -1;
    const mr_array *result = mr_run_output(self->run, "result");
    if (!result || !self->tuning->is_right(self->inputs, result))
        return 0;
    double milliseconds;
    return mr_run_bench(self->run, TIMINGS, &milliseconds, error) ? MAX(milliseconds, 1e-6) / 1e3
                                                                  : -1;
}

void mr_array_randomise(const mr_array *array, uint64_t seed)
{
    const int64_t count = mr_shape_count(array->shape) * (mr_type_is_complex(array->type) ? 2 : 1);
    uint64_t state = seed * UINT64_C(0x9e3779b97f4a7c15);
    for (int64_t i = 0; i < count && array->type >= MR_F16; i++) {
        /* Knuth's linear congruence, of which the high bits are the good ones. */
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const double number = (double)(state >> 11) * 0x1p-52 - 1;
        if (array->type == MR_F16) /* a sign, an exponent from -4 to -1, and a fraction */
            ((uint16_t *)array->data)[i] = (state >> 48 & 0x8fff) + (11 << 10);
        else if (mr_type_real(array->type) == MR_F32)
            ((float *)array->data)[i] = (float)number;
        else
            ((double *)array->data)[i] = number;
    }
}
