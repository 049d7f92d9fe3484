/* Transforms LINES lines to a group. STAGES lists a RUN for each stage: see fft_stage.cl. */
#define BUFFERS (MR_CPU ? 2 : 1)
#define RUN(stage) run_##stage(MR_PASS, lines[(stage) % BUFFERS], lines[((stage) + 1) % BUFFERS]);

MR_KERNEL
{
    MR_SHARED number lines[BUFFERS][LINES * PITCH];
    STAGES
}
