/* Chooses how a loop runs: whole, reading rows as it goes, in slices, or by sweeps over stores. */
#include "engine/stream/sweeps.h"

#include "base/hardware.h"

#include <math.h>

enum { CHUNKS_IN_FLIGHT = 3, SEEK_BYTES = 4096 };
/* Where devices hold their rows, a sweep's copies and its exchange cost about so many passes. */
enum { SWEEP_PASSES = 20 };
/* Of memory traffic, that a holder's passes must take for a sweep to be worth that. */
enum { WORTHY_MILLISECONDS = 32 };

typedef struct {
    const slicing *how; /* or NULL */
    int64_t passes;     /* of a sweep */
    double cost;
} slicing_choice;

/* About how many slices a chunk can have, with its halo. */
static double slices_that_fit(const divider *self, const slicing *how)
{
    double sliced = 0, whole = 0, largest = 0;
    for (guint place = 0; place < how->inputs->len; place++) {
        const sliced_input *input = &g_array_index(how->inputs, sliced_input, place);
        /* A carried value has its start, and two buffers to swap. */
        const int copies = (int)place < how->loop->result_count ? 3 : 1;
        *(input->axis < 0 ? &whole : &sliced) += copies * (double)node_bytes(input->value);
    }
    for (guint place = 0; place < how->body->len; place++) {
        const node *each = how->body->pdata[place];
        if (each->kind == NODE_RESULT && slicing_axis(how, each) >= 0)
            largest = MAX(largest, (double)node_bytes(each));
    }
    const double slice = (sliced + 2 * largest) / (double)how->extent;
    const double shared = ((double)self->device_bytes / CHUNKS_IN_FLIGHT - whole) / slice;
    const double alone = ((double)self->device_bytes - whole) / slice;
    return shared >= 1 + 2 * (how->reach + (double)how->margin) ? shared : alone;
}

/* One that divides the count needs no kernels for the passes that would be left. */
static int64_t even_passes(int64_t count, int64_t most)
{
    for (int64_t passes = most; passes > most - most / 3; passes--) {
        if (count % passes == 0)
            return passes;
    }
    return most;
}

static slicing_choice weigh(const divider *self, const slicing *how, const node *result, int axis)
{
    const int64_t count = how->loop->task->loop.count;
    double slices = MIN(slices_that_fit(self, how), (double)how->extent);
    if (self->is_eager || self->dealing)
        slices = MIN(slices, (double)how->extent / staging_sharers(self->options));
    const double room = slices / (CHUNK_HALOS + 2) - (double)how->margin;
    double most = how->reach > 0 ? floor(room / how->reach) : slices >= 1 ? INFINITY : 0;
    if (most < (double)MIN(count, 2))
        return (slicing_choice){NULL, 1, INFINITY};
    /* A deeper halo would cost more to compute twice than its fewer sweeps save. */
    if (self->dealing == DEALS_TO_DEVICES && how->reach > 0)
        most = MIN(most, MAX(floor(sqrt(SWEEP_PASSES * slices / (2 * how->reach))), 2));
    const int64_t passes = most < (double)count ? even_passes(count, (int64_t)most) : count;
    const double run = slices * (double)mr_type_size(result->type) *
                       (double)mr_shape_span(result->shape, axis + 1, result->shape.rank);
    return (slicing_choice){how, passes,
                            ceil((double)count / (double)passes) * (1 + SEEK_BYTES / run)};
}

static slicing_choice best_slicing(const divider *self, const node *loop)
{
    const node *largest = loop->results[0];
    for (int port = 0; port < loop->result_count; port++)
        largest =
            node_bytes(loop->results[port]) > node_bytes(largest) ? loop->results[port] : largest;
    slicing_choice best = {NULL, 1, INFINITY};
    for (int axis = 0; loop->task->loop.count && axis < largest->shape.rank; axis++) {
        const slicing *how = largest->shape.extent[axis] < 2
                                 ? NULL
                                 : slicing_new(self->staging->graph, loop, largest->port, axis);
        const slicing_choice next = how ? weigh(self, how, largest, axis) : best;
        best = next.cost < best.cost ? next : best;
    }
    return best;
}

static bool holds_values(const divider *self, const node *loop, const GPtrArray *inputs)
{
    uint64_t bytes = 0, largest = 0;
    for (int port = 0; port < loop->result_count; port++) {
        bytes += 2 * node_bytes(loop->results[port]);
        largest = MAX(largest, node_bytes(loop->results[port]));
    }
    for (guint place = 0; inputs && place < inputs->len; place++) {
        const node *input = inputs->pdata[place];
        /* A broadcast takes no more memory than what it repeats. */
        const node *held = input->kind == NODE_VIEW ? input->operands[0] : input;
        const uint64_t own = MIN(node_bytes(input), node_bytes(held));
        bytes += own;
        largest = MAX(largest, own);
    }
    return bytes <= self->device_bytes && largest <= self->buffer_bytes;
}

static void look_up_in_body(divider *self, const node *loop)
{
    g_autoptr(GPtrArray) body = body_of(self->staging->graph, loop);
    for (guint place = 0; place < body->len && !mr_failed(&self->unit); place++) {
        if (((node *)body->pdata[place])->kind == NODE_VIEW)
            look_up_rows(self, body->pdata[place]);
    }
}

/* It may fit once earlier stages have made what it reads. */
static bool try_whole(divider *self, node *loop)
{
    g_autoptr(GPtrArray) body = body_of(self->staging->graph, loop);
    g_autoptr(GPtrArray) inputs = body_inputs(loop, body);
    const bool may_fit = holds_values(self, loop, inputs);
    while (!mr_failed(&self->unit) && !produce_whole(self, loop->results[0], true)) {
        node *blocker = blocker_of(self, loop);
        if (!blocker || (is_large(self, blocker) && !may_fit))
            return may_fit && produce_whole(self, loop->results[0], false);
        produce(self, blocker);
    }
    return !mr_failed(&self->unit);
}

/* Begins to deal a loop out, unless that would leave no room for its slices. */
static slicing_choice deal(divider *self, const node *loop, slicing_choice undealt)
{
    g_autoptr(GPtrArray) body = body_of(self->staging->graph, loop);
    g_autoptr(GPtrArray) inputs = body_inputs(loop, body);
    divider dealer = *self;
    dealer.dealing = dealing_begin(&dealer, loop, inputs);
    const slicing_choice best =
        undealt.how && dealer.dealing ? best_slicing(&dealer, loop) : undealt;
    if (undealt.how && !best.how)
        return undealt;
    *self = dealer;
    return best;
}

static bool sweep(divider *self, node *loop, slicing_choice how, dealing_kind outer)
{
    const bool done = produce_by_sweeps(self, loop, how.how, how.passes);
    self->dealing = outer;
    return done;
}

static bool is_worth_sweeping(const divider *self, const node *loop, slicing_choice choice)
{
    double bytes = 0;
    for (int port = 0; port < loop->result_count; port++)
        bytes += (double)node_bytes(loop->results[port]) / staging_sharers(self->options);
    return self->dealing == DEALS_TO_DEVICES && choice.how &&
           bytes * (double)choice.passes >=
               WORTHY_MILLISECONDS *
                   hardware_of(&self->options->devices[0]->target)->bytes_a_millisecond;
}

/* A loop that fits is cut only to share it among devices. */
static bool produce_eagerly(divider *self, node *loop)
{
    if (staging_sharers(self->options) > 1 && !self->options->saves_loops) {
        const slicing_choice best = best_slicing(self, loop);
        if (best.how && best.passes == loop->task->loop.count && is_large(self, loop->results[0]))
            return sliced_loop_replace(&self->unit, best.how);
        const divider before = *self;
        const slicing_choice dealt =
            best.how && !before.dealing ? deal(self, loop, best) : (slicing_choice){0};
        if (is_worth_sweeping(self, loop, dealt))
            return sweep(self, loop, dealt, DEALS_NOTHING);
        *self = before;
    }
    for (node *blocker = blocker_of(self, loop); blocker; blocker = blocker_of(self, loop)) {
        if (!produce(self, blocker))
            return false;
    }
    return produce_whole(self, loop->results[0], false) || refuse(self, loop);
}

bool produce_loop(divider *self, node *loop)
{
    if (self->is_eager)
        return produce_eagerly(self, loop);
    self->needed = UINT64_MAX;
    if (produce_whole(self, loop->results[0], true))
        return true;
    if (holds_values(self, loop, NULL)) {
        look_up_in_body(self, loop);
        if (try_whole(self, loop))
            return true;
    }
    if (mr_failed(&self->unit) || loop->task->loop.frame->record_count)
        return refuse(self, loop);
    const slicing_choice best = best_slicing(self, loop);
    if (best.how && best.passes == loop->task->loop.count)
        return sliced_loop_replace(&self->unit, best.how);
    if (!best.how)
        look_up_in_body(self, loop);
    const dealing_kind outer = self->dealing;
    return !mr_failed(&self->unit) && sweep(self, loop, deal(self, loop, best), outer);
}
