/* Follows a kernel on a driver that allows a thread only so many passes of all its loops together.
 * From then on every loop ends after one pass, so one more loop at the end tells whether that has
 * happened. The first word of `mr_watch` is 2, and the second reports it. */
#ifdef MR_BUFFERS
MR_ENTRY mr_watched(MR_BUFFERS, MR_GLOBAL u32 *mr_watch)
{
    MR_ENTRY_NAME(MR_PASS);
    const u32 mr_wanted = mr_watch[0];
    u32 mr_passes = 0;
    for (u32 mr_left = mr_wanted; mr_left; mr_left >>= 1)
        mr_passes++;
    if (mr_passes != mr_wanted)
        mr_watch[1] = 1;
}
#endif
