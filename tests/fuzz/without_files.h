/* Keeps a workflow from opening files: the linker sends two of the library's calls here.
 * In place of live sources there is the unit `frames`. */
#pragma once

#include "engine/graph/instance.h"
#include "engine/workflow/document.h"

#include <millrace/live.h>

const mr_plugin *real_units(void) __asm__("__real_builtin_units");
const mr_plugin *units_without_files(void) __asm__("__wrap_builtin_units");
const document *read_nested(graph *memory, const char *path,
                            mr_error **error) __asm__("__wrap_document_read");

static int64_t receive_nothing(G_GNUC_UNUSED mr_unit *unit, G_GNUC_UNUSED void *data,
                               G_GNUC_UNUSED void *room, G_GNUC_UNUSED int64_t bytes,
                               G_GNUC_UNUSED int64_t number)
{
    return MR_LIVE_END;
}

static void define_frames(mr_unit *unit)
{
    const mr_live_source source = {sizeof source, MR_F32, MR_SHAPE(4), .receive = receive_nothing,
                                   .batch = 4};
    mr_output(unit, "out", mr_live_frames(unit, &source, NULL));
}

static const mr_unit_type frames_unit = {
    .name = "frames",
    .help = "A stream.",
    .attributes = (const mr_attribute[]){{"out", MR_OUTPUT, "Its frames."}, {NULL}},
    .define = define_frames,
};

const mr_plugin *units_without_files(void)
{
    static const mr_unit_type *types[256] = {&frames_unit};
    static mr_plugin plugin;
    plugin = *real_units();
    size_t count = 1;
    for (const mr_unit_type *const *each = plugin.types; *each; each++)
        if (!(*each)->runs_code && attribute_place(*each, "path") < 0)
            types[count++] = *each;
    plugin.types = types;
    return &plugin;
}

/* What every file holds. */
static const char *nested_text = "{params: {p: 1}, inputs: [x], outputs: [y], units: {y: x * $p}}";

const document *read_nested(graph *memory, const char *path, mr_error **error)
{
    return document_parse(memory, nested_text, strlen(nested_text), path, error);
}
