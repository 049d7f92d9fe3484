/* The offset of each column that is shown to be a defect, and zero for all others. `in` says how
 * far each column stands out in each sector of the turn: [sinograms, sectors, columns]. */
#define FAINTEST 0.003f
#define LEEWAY 3 /* columns around the mirror image, for a sample or a centre that is a bit off */

MR_FUNCTION f32 mean_bump(MR_BUFFERS, mr_index sinogram, int column)
{
    f32 sum = 0;
    for (int sector = 0; sector < in_extent1; sector++)
        sum += load_in(sinogram, sector, column);
    return sum / in_extent1;
}

MR_FUNCTION bool is_defect(MR_BUFFERS, mr_index sinogram, int column, f32 bump)
{
    for (int sector = 0; sector < in_extent1; sector++) {
        const f32 own = load_in(sinogram, sector, column);
        if (!(fabs(own) >= FAINTEST && fabs(own - bump) < fabs(bump) / 2))
            return false;
    }
    /* A twin that is off the detector cannot be ruled out. */
    const f32 mirror = rint(2 * load_centre(0) - (f32)column);
    if (!(mirror >= LEEWAY && mirror < in_extent2 - LEEWAY))
        return false;
    for (int twin = (int)mirror - LEEWAY; twin <= (int)mirror + LEEWAY; twin++)
        if (!(3 * fabs(mean_bump(MR_PASS, sinogram, twin)) < fabs(bump)))
            return false;
    return true;
}

MR_KERNEL
{
    const mr_index sinogram = mr_global() / in_extent2;
    const int column = (int)(mr_global() % in_extent2);
    if (sinogram >= in_extent0)
        return;
    const f32 bump = mean_bump(MR_PASS, sinogram, column);
    store_out(sinogram, column, is_defect(MR_PASS, sinogram, column, bump) ? bump : 0);
}
