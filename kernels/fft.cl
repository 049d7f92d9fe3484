/* Transforms LINES lines to a group of a GPU. STAGES has a RUN for each: see fft_stage.cl. */
#define RUN(stage) run_##stage(MR_PASS, lines, held);

MR_KERNEL
{
    MR_SHARED cell lines[LINES * PITCH];
    number held[HELD];
    STAGES
}
