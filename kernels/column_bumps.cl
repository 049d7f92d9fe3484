/* How far each element stands out from its row of [sinograms, sectors, columns]: from the median of
 * seven, once the row's slope there is taken out. */
#define REACH 4

/* The mean of the middle one or two. */
MR_FUNCTION f32 middle_of(f32 *values, int count)
{
    for (int round = 0; round < count; round++) {
        for (int i = round % 2; i + 1 < count; i += 2) {
            const f32 low = fmin(values[i], values[i + 1]);
            values[i + 1] = fmax(values[i], values[i + 1]);
            values[i] = low;
        }
    }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

MR_KERNEL
{
    const mr_index line = mr_global() / in_extent2, sinogram = line / in_extent1;
    const int column = (int)(mr_global() % in_extent2), sector = (int)(line % in_extent1);
    if (sinogram >= in_extent0)
        return;
    f32 near[2 * REACH + 1], work[2 * REACH];
    for (int i = 0; i <= 2 * REACH; i++)
        near[i] = load_in(sinogram, sector, mr_edge(column + i - REACH, in_extent2, MR_MIRROR));
    for (int i = 0; i < 2 * REACH; i++)
        work[i] = near[i + 1] - near[i];
    const f32 slope = middle_of(work, 2 * REACH);
    for (int i = 1; i < 2 * REACH; i++)
        work[i - 1] = near[i] - slope * (f32)(i - REACH);
    store_out(sinogram, sector, column, near[REACH] - middle_of(work, 2 * REACH - 1));
}
