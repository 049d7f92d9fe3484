/* An NVRTC that takes any source, and gives the one binary that the stand-in driver loads.
 * With $STAND_IN_EMULATOR, that program makes a library of the source, and the binary names it. */
#include "witness.h"

enum { INTERNAL_ERROR = 11 };

static _Thread_local char binary[256] = "stand-in";
static const int architectures[] = {75, 80, 90};

__attribute__((constructor)) static void report_loading(void)
{
    witness("loaded NVRTC");
}

int nvrtcVersion(int *major, int *minor)
{
    *major = 13;
    *minor = 7;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count)
{
    *count = G_N_ELEMENTS(architectures);
    return 0;
}

int nvrtcGetSupportedArchs(int *list)
{
    memcpy(list, architectures, sizeof architectures);
    return 0;
}

const char *nvrtcGetErrorString(UNUSED int status)
{
    return "NVRTC_ERROR_INTERNAL_ERROR";
}

int nvrtcCreateProgram(const void **program, const char *source, UNUSED const char *name,
                       UNUSED int count, UNUSED void *headers, UNUSED void *names)
{
    if (call_fails(__func__))
        return INTERNAL_ERROR;
    *program = source;
    count_objects(1);
    return 0;
}

int nvrtcDestroyProgram(UNUSED void **program)
{
    count_objects(-1);
    return 0;
}

static bool emulate(const char *source, const char *emulator)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_MD5, source, -1);
    g_snprintf(binary, sizeof binary, "./%s.kernel", name);
    int status = 0;
    return g_file_set_contents(binary, source, -1, NULL) &&
           g_spawn_sync(NULL, (char *[]){(char *)emulator, binary, NULL}, NULL, 0, NULL, NULL, NULL,
                        NULL, &status, NULL) &&
           status == 0;
}

int nvrtcCompileProgram(void *program, UNUSED int count, const char *const *options)
{
    witness("compiled %s", options[0]);
    const char *emulator = g_getenv("STAND_IN_EMULATOR");
    if (emulator && !emulate(program, emulator))
        return INTERNAL_ERROR;
    return call_fails(__func__) ? INTERNAL_ERROR : 0;
}

int nvrtcGetProgramLogSize(UNUSED void *program, size_t *size)
{
    *size = 1;
    return 0;
}

int nvrtcGetProgramLog(UNUSED void *program, char *log)
{
    *log = '\0';
    return 0;
}

int nvrtcGetCUBINSize(UNUSED void *program, size_t *size)
{
    *size = sizeof binary;
    return 0;
}

int nvrtcGetCUBIN(UNUSED void *program, char *room)
{
    memcpy(room, binary, sizeof binary);
    return call_fails(__func__) ? INTERNAL_ERROR : 0;
}

int nvrtcGetPTXSize(void *program, size_t *size)
{
    return nvrtcGetCUBINSize(program, size);
}

int nvrtcGetPTX(void *program, char *room)
{
    witness("gave PTX");
    return nvrtcGetCUBIN(program, room);
}
