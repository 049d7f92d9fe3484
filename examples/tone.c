/* A source that keeps state: each pass of a loop gets the next block of one unbroken sine wave. */
#include <math.h>
#include <millrace/unit.h>

static const double full_turn = 6.283185307179586;

static void run(mr_unit *unit, const mr_call *call)
{
    double *phase = call->data; /* in turns */
    float *samples = call->outputs[0].data;
    const double frequency = mr_real(unit, "frequency");
    for (int64_t i = 0; i < call->outputs[0].shape.extent[0]; i++) {
        samples[i] = (float)sin(full_turn * *phase);
        *phase = fmod(*phase + frequency, 1);
    }
}

static void define(mr_unit *unit)
{
    static const mr_host_functions functions = {.size = sizeof functions, .run = run};
    double *phase = mr_allocate(unit, sizeof *phase, NULL);
    mr_task *task = mr_host_task(unit, &functions, phase);
    /* The engine resets the state before each run, and keeps it in snapshots. */
    mr_task_state(task, phase, sizeof *phase);
    mr_output(unit, "out", mr_task_output(task, MR_F32, MR_SHAPE(mr_integer(unit, "count"))));
}

static const mr_unit_type tone = {
    .name = "tone",
    .help = "The next block of a sine wave.",
    .attributes =
        (const mr_attribute[]){
            {"frequency", MR_REAL, "Cycles for each sample.", .range = "0..0.5"},
            {"count", MR_INTEGER, "Samples in a block.", .range = "1.."},
            {"out", MR_OUTPUT, "The samples, as f32."},
            {NULL},
        },
    .define = define,
};

MR_PLUGIN(&tone)
