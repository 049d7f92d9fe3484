/* Which of a run's kernels hold which units. */
#include "engine/inspect/fusion.h"

#include <json-glib/json-glib.h>

typedef struct {
    GHashTable *kernels;
    int count;
} finding;

static void add_step(G_GNUC_UNUSED JsonArray *steps, G_GNUC_UNUSED guint place, JsonNode *each,
                     void *user)
{
    finding *self = user;
    JsonObject *step = json_node_get_object(each);
    const char *kind = json_object_get_string_member(step, "kind");
    if (strcmp(kind, "kernel") != 0 && strcmp(kind, "library") != 0)
        return;
    JsonArray *units = json_object_get_array_member(step, "units");
    self->count++;
    for (guint index = 0; index < json_array_get_length(units); index++) {
        const char *unit = json_array_get_string_element(units, index);
        if (!g_hash_table_contains(self->kernels, unit))
            g_hash_table_insert(self->kernels, g_strdup(unit),
                                g_ptr_array_new_with_free_func(g_free));
        /* Names repeat, so the number tells the kernels apart. */
        g_ptr_array_add(
            g_hash_table_lookup(self->kernels, unit),
            g_strdup_printf("%s #%d", json_object_get_string_member(step, "name"), self->count));
    }
}

GHashTable *fusion_kernels(const mr_run *run)
{
    finding self = {
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref)};
    g_autofree char *text = run ? mr_run_plan(run) : NULL;
    g_autoptr(JsonNode) plan = text ? json_from_string(text, NULL) : NULL;
    JsonArray *stages =
        plan ? json_object_get_array_member(json_node_get_object(plan), "stages") : NULL;
    for (guint place = 0; stages && place < json_array_get_length(stages); place++)
        json_array_foreach_element(
            json_object_get_array_member(json_array_get_object_element(stages, place), "steps"),
            add_step, &self);
    return self.kernels;
}
