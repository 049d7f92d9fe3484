/* Runs a workflow on a program's own arrays, again and again, with one plan. */
#include <millrace/millrace.h>
#include <stdio.h>

enum { ROWS = 2, COLUMNS = 4 };

static const char text[] = "params: {gain: 1}\n"
                           "inputs: [frame]\n"
                           "outputs: [totals]\n"
                           "units:\n"
                           "  totals: {type: reduce, in: $gain * frame, op: sum, axis: 1}\n";

static bool process_frames(mr_run *run, mr_error **error)
{
    float pixels[ROWS * COLUMNS];
    if (!mr_run_bind(run, "frame", &(mr_array){MR_F32, MR_SHAPE(ROWS, COLUMNS), pixels}, error))
        return false;
    for (int frame = 0; frame < 3; frame++) {
        for (int i = 0; i < ROWS * COLUMNS; i++)
            pixels[i] = (float)(frame + i);
        if (!mr_run_execute(run, error))
            return false;
        const float *totals = mr_run_output(run, "totals")->data;
        printf("frame %d: %g %g\n", frame, totals[0], totals[1]);
    }
    return true;
}

int main(void)
{
    const mr_load_options options = {
        .size = sizeof options,
        .settings = (const char *[]){"gain=0.5", NULL},
        .inputs = (mr_declared_input[]){{"frame", MR_F32, MR_SHAPE(ROWS, COLUMNS)}, {NULL}},
    };
    mr_error *error = NULL;
    mr_devices *devices = mr_devices_new(NULL);
    mr_workflow *workflow = mr_workflow_parse(text, "totals.yaml", &options, &error);
    mr_run *run = workflow ? mr_run_new(workflow, devices, NULL, &error) : NULL;
    const bool done = run && process_frames(run, &error);
    if (!done)
        fprintf(stderr, "%s\n", error->message);

    mr_error_free(error);
    mr_run_free(run);
    mr_workflow_free(workflow);
    mr_devices_free(devices);
    return done ? 0 : 1;
}
