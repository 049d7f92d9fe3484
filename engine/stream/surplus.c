/* How long a chunk had best be, where memory would allow more. Nothing overlaps the reading of the
 * first chunk, the writing of the last, or the pinning of their memory, so chunks should be short.
 * But each has costs of its own. */
#include "engine/stream/divider.h"

#include <math.h>

enum {
    ENOUGH_CHUNKS = 16,
    LEAST_BYTES = 8 << 20,
    AMPLE_BYTES = 64 << 20,
    MOST_BYTES = 384 << 20,
    /* A chunk that is cut across a file's rows had better move this much for each of them. */
    RUN_BYTES = 32 << 10,
    LEAST_LENGTH = 4, /* kernels share work between so many slices */
    /* A chunk had better move this many times the bytes that every chunk needs or leaves. */
    FIXED_SHARE = 32,
    LEAST_FIXED_SHARE = 4, /* even if that takes it past MOST_BYTES */
};

static double fixed_bytes(const region *work)
{
    double bytes = 0;
    for (guint place = 0; place < work->wholes->len; place++)
        bytes += (double)node_bytes(work->wholes->pdata[place]);
    for (guint place = 0; place < work->targets->len; place++) {
        const piece *target = work->targets->pdata[place];
        for (int port = 0; target->combines && port < target->value->result_count; port++)
            bytes += (double)node_bytes(target->value->results[port]);
    }
    return bytes;
}

static double surplus(const region *work, int64_t length, double bytes)
{
    const double extent = (double)((const piece *)work->targets->pdata[0])->extent;
    double by_halos = INFINITY, by_others = (double)length / LEAST_LENGTH;
    double runs = 0;
    bool has_grains = false;
    for (guint place = 0; place < work->pieces->len; place++) {
        const piece *each = work->pieces->pdata[place];
        const node *value = each->value;
        const double own = (double)length * fabs(each->scale);
        if (each->halo)
            by_halos = MIN(by_halos, own / (double)each->halo / CHUNK_HALOS);
        /* A loop's many launches need much to work on. */
        if (value->kind == NODE_DEVICE && value->task->device.is_early)
            by_others = 0;
        if (value->kind != NODE_HOST || !(node_is_sink(value) || node_is_source(value)))
            continue;
        const node *moved = node_is_sink(value) ? value->operands[0] : value->results[0];
        const mr_shape grain = value->task->host.grain;
        runs += (double)mr_shape_span(moved->shape, 0, each->axis) /
                (double)MAX(mr_shape_span(grain, 0, each->axis), 1);
        has_grains |= mr_shape_count(grain) > 1;
        if (grain.extent[each->axis] > 1)
            by_others = MIN(by_others, own / (double)grain.extent[each->axis]);
    }
    const double share = bytes * extent / (double)length / ENOUGH_CHUNKS;
    const double ample = CLAMP(runs * RUN_BYTES, AMPLE_BYTES, MOST_BYTES);
    const double wanted = CLAMP(has_grains ? 2 * share : share, LEAST_BYTES, ample);
    by_others = MIN(by_others, bytes / MAX(wanted, FIXED_SHARE * fixed_bytes(work)));
    return MIN(by_halos,
               MAX(by_others, bytes / (MOST_BYTES + LEAST_FIXED_SHARE * fixed_bytes(work))));
}

/* A length that is a little too long is not worth planning another. */
double length_surplus(const region *work, int64_t length, uint64_t bytes)
{
    const double times = surplus(work, length, (double)bytes);
    return times > 1.5 ? times : 0;
}

int64_t length_of_use(const region *work, int64_t most)
{
    const piece *first = work->targets->pdata[0];
    double bytes = node_is_task(first->value) ? 0 : (double)node_bytes(first->value);
    for (guint place = 0; place < work->pieces->len; place++) {
        const node *value = ((const piece *)work->pieces->pdata[place])->value;
        if (node_is_sink(value) || node_is_source(value))
            bytes +=
                (double)node_bytes(node_is_sink(value) ? value->operands[0] : value->results[0]);
    }
    const double times = surplus(work, most, bytes * (double)most / (double)first->extent);
    return times > 1 ? llround((double)most / times) : most;
}
