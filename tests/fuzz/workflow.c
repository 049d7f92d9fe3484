/* Fuzzes the loading of workflows, and all that describes a loaded one. */
#include "engine/run/probes.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/without_files.h"

#include <millrace/inspect.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(mr_error) error = NULL;
    const mr_load_options options = {sizeof options, .skip_file_plugins = true};
    mr_workflow *workflow = mr_workflow_parse(text, "fuzz.yaml", &options, &error);
    g_assert((workflow == NULL) == (error != NULL));
    if (!workflow)
        return 0;
    mr_free(mr_workflow_describe(workflow));
    mr_free(mr_workflow_draw(workflow, NULL));
    mr_free(mr_dump_json(workflow, NULL, MR_DUMP_ALL));
    if (!workflow->is_partial)
        probes_free(probes_new(
            workflow, &(mr_run_options){.check_finite = true, .keep_summaries = true}, NULL));
    mr_workflow_free(workflow);
    return 0;
}
