/* Fuzzes what may be computed from a live source. An input is an expression of the frames `x`. One
 * that loads is planned for a GPU, and so is the end of a stream of it. */
#include "engine/live/batches.h"
#include "engine/workflow/again.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/without_files.h"

static const device_traits gpu = {
    {.has_f64 = true,
     .compute_units = 100,
     .max_threads = 1024,
     .warp = 32,
     .vector_bytes = 16,
     .local_bytes = 48 << 10},
    .memory_bytes = 1 << 30,
    .max_alloc_bytes = 1 << 30,
};

static void plan_the_end(const mr_workflow *first, const live_plan *all, int64_t length)
{
    mr_workflow *workflow = workflow_load_again(first, length, NULL);
    flow *last = workflow ? flow_new(workflow, all->flow) : NULL;
    g_autofree outlet_progress *done = g_new0(outlet_progress, all->outlets->len + 1);
    const GPtrArray *sinks = last ? live_ending(all, done, last, true) : NULL;
    if (sinks && sinks->len)
        staging_free(staging_new(last->graph, sinks, &all->options, NULL));
    flow_free(last);
    mr_workflow_free(workflow);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_of(data, size);
    g_autofree char *file =
        g_strconcat("units:\n  x: {type: frames}\n  z: print(y)\n  y: >\n   ", text, NULL);
    g_autoptr(mr_error) error = NULL;
    const mr_load_options options = {sizeof options, .skip_file_plugins = true};
    mr_workflow *workflow = mr_workflow_parse(file, "fuzz.yaml", &options, &error);
    g_assert((workflow == NULL) == (error != NULL));
    if (workflow && workflow->stream.frames && !workflow->is_partial) {
        const device_traits *traits = &gpu;
        const staging_options limits = {&traits, 1, .host_memory = 1 << 30,
                                        .plan = {.memory_bytes = 1 << 30, .verify = true}};
        g_autoptr(staging) stages = live_staging_new(workflow, &limits, &error);
        g_assert((stages == NULL) == (error != NULL));
        if (stages)
            plan_the_end(workflow, stages->live, (int64_t)size % 9);
    }
    mr_workflow_free(workflow);
    return 0;
}
