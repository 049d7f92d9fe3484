/* Values between the pixels of a view, for FDK's kernels. All is zero beyond the detector. */
MR_FUNCTION real pixel(MR_BUFFERS, int number, int row, int column)
{
    return ((u32)row < in_extent1) & ((u32)column < in_extent2) ? load_in(number, row, column) : 0;
}

/* Of a depth, which is above zero. On a GPU this is far quicker than a division. */
MR_FUNCTION real reciprocal(real depth)
{
    return MR_CPU ? 1 / depth : rsqrt(depth) * rsqrt(depth);
}

MR_FUNCTION real between(real before, real after, real past)
{
    return mr_fma(past, after - before, before);
}

MR_FUNCTION real between_pixels(MR_BUFFERS, int number, real u, real v)
{
    u = held(u, -2, in_extent2) + 2;
    v = held(v, -2, in_extent1) + 2;
    const int column = (int)u - 2, row = (int)v - 2;
    real lines[2];
    MR_UNROLL
    for (int i = 0; i < 2; i++)
        lines[i] = between(pixel(MR_PASS, number, row + i, column),
                           pixel(MR_PASS, number, row + i, column + 1), u - (real)(column + 2));
    return between(lines[0], lines[1], v - (real)(row + 2));
}
