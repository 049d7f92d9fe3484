/* Where it is preloaded, no file can be locked, as on NFS without its lock daemon. */
#include <errno.h>

int flock(int descriptor, int operation)
{
    (void)descriptor;
    (void)operation;
    errno = ENOLCK;
    return -1;
}
