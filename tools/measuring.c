/* The options and the choice of devices of the commands that measure. */
#include "measuring.h"
#include "output.h"

static char *types;
static gint64 side;

const GOptionEntry measure_options[] = {
    {"types", 0, 0, G_OPTION_ARG_FILENAME, &types, "Only these types, such as f32,f64", "LIST"},
    {"size", 0, 0, G_OPTION_ARG_INT64, &side, "Use matrices of this side", "N"},
    {NULL},
};

mr_measure_options measure_settings(void)
{
    return (mr_measure_options){
        .size = sizeof(mr_measure_options),
        .types = types,
        .plugins = (const char *const *)flags.plugins,
        .side = side,
        .listener = terminal,
    };
}

int chosen_open(chosen_devices *self, bool only_best)
{
    g_autoptr(mr_error) error = NULL;
    const char *spec = flags.device ? flags.device : g_getenv("MILLRACE_DEVICE");
    const int capacity = G_N_ELEMENTS(self->places);
    self->devices = open_devices();
    if (only_best && (!spec || !*spec || g_ascii_strcasecmp(spec, "best") == 0)) {
        self->places[0] = mr_devices_select(self->devices, spec, MR_F32, &terminal, &error);
        self->count = self->places[0] >= 0;
    } else {
        const int count = mr_devices_find(self->devices, spec, self->places, capacity, &error);
        self->count = MIN(count, capacity);
    }
    return self->count ? 0 : show_error(error);
}

void chosen_clear(chosen_devices *self)
{
    g_clear_pointer(&self->devices, mr_devices_free);
}

void take_rows(JsonArray *rows, char *text)
{
    g_autoptr(JsonNode) list = take_json(text);
    for (guint i = 0; i < json_array_get_length(json_node_get_array(list)); i++)
        json_array_add_element(rows, json_array_dup_element(json_node_get_array(list), i));
}

void print_rows_as_json(JsonArray *rows)
{
    g_autoptr(JsonNode) root = json_node_init_array(json_node_alloc(), rows);
    print_json(root);
}
