/* The module that is linked to MPI. */
#include "engine/cluster/transport.h"

#include <assert.h>
#include <mpi.h>
#include <stddef.h>

static_assert(sizeof(MPI_Request) <= sizeof(transfer), "a transfer holds a request");

static MPI_Comm world; /* a copy, so that the host program's messages never meet ours */
static int was_started;

static const char *cause_of(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (code == MPI_SUCCESS)
        return NULL;
    MPI_Error_string(code, text, &length);
    return text;
}

/* Until the last line, MPI itself ends the job at a failure. */
static const char *start(rank_place *place)
{
    int has_ended = 0;
    int level = 0;
    MPI_Finalized(&has_ended);
    if (has_ended)
        return "it has been ended, and cannot start again";
    MPI_Initialized(&was_started);
    if (!was_started)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED)
        return "it runs without MPI_THREAD_SERIALIZED";

    MPI_Comm machine;
    MPI_Comm_dup(MPI_COMM_WORLD, &world);
    MPI_Comm_rank(world, &place->rank);
    MPI_Comm_size(world, &place->size);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, place->rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place->local_rank);
    MPI_Comm_size(machine, &place->local_size);
    MPI_Comm_free(&machine);
    return cause_of(MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN));
}

static void finish(void)
{
    MPI_Comm_free(&world);
    if (!was_started)
        MPI_Finalize();
}

static const char *begin(bool sends, int peer, int tag, void *data, int bytes, transfer *pending)
{
    MPI_Request *request = (MPI_Request *)pending;
    return cause_of(sends
                        ? MPI_Isend(data, bytes, MPI_BYTE, peer, tag, world, request)
                        : MPI_Irecv(data, bytes, MPI_BYTE, peer == ANY_RANK ? MPI_ANY_SOURCE : peer,
                                    tag, world, request));
}

static const char *test(transfer *pending, bool *is_done)
{
    int flag = 0;
    const int code = MPI_Test((MPI_Request *)pending, &flag, MPI_STATUS_IGNORE);
    *is_done = flag;
    return cause_of(code);
}

const transport millrace_transport = {MILLRACE_VERSION, start, finish, begin, test};
