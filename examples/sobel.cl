/* The size of the Sobel gradient, with a thread for each pixel. */
MR_FUNCTION f32 pixel(MR_BUFFERS, mr_index image, mr_index y, mr_index x)
{
    return load_in(image, mr_edge(y, in_extent1, MR_NEAREST), mr_edge(x, in_extent2, MR_NEAREST));
}

MR_KERNEL
{
    const mr_index at = mr_global();
    const mr_index x = at % in_extent2, y = at / in_extent2 % in_extent1;
    const mr_index image = at / in_extent2 / in_extent1;
    if (image >= in_extent0)
        return;
    f32 across = 0, down = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            const f32 value = pixel(MR_PASS, image, y + dy, x + dx);
            across += value * (f32)(dy ? dx : 2 * dx);
            down += value * (f32)(dx ? dy : 2 * dy);
        }
    }
    store_out(image, y, x, sqrt(across * across + down * down));
}
