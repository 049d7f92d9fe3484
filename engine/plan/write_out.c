/* Gives a loop a stride that is its body written out several times, where the end of one pass can
 * then share a kernel with the start of the next. That suits passes that no tile can hold, since
 * they need a total or a transform of the whole array. */
#include "engine/graph/structure.h"
#include "engine/plan/common/cost.h"
#include "engine/plan/fourier/fourier.h"
#include "engine/plan/lower.h"
#include "engine/plan/tile/extract.h"

/* A stride has one seam left, and may keep each pass's arrays to its end. One that can be dropped
 * is shorter. */
enum { MOST_PASSES = 10, MOST_DROPPED_PASSES = 4, LEAST_PASSES = 3, MAX_BODY = 256 };
/* Those arrays may take one in so many bytes of memory. */
enum { MEMORY_SHARE = 8 };
/* Tiles are sought anew for each window that is written out, which takes time in every run. */
enum { MOST_WINDOWS = 10 };

static bool is_local(const node *value)
{
    const node *maker = value->kind == NODE_RESULT ? value->operands[0] : value;
    return node_is_pure(value) || node_is_window(maker);
}

/* The transform from which maps make a value, or NULL. */
static const node *last_transform(const node *value)
{
    while (value->kind == NODE_OPERATION && node_count(value->operands[0]) == node_count(value))
        value = value->operands[0];
    return fourier_maker(value);
}

/* How often a carried array need not cross memory at a seam. */
static int spared_crossings(const node *loop, const GPtrArray *body, const node *carried)
{
    g_autoptr(GHashTable) near = g_hash_table_new(NULL, NULL);
    g_hash_table_add(near, (void *)carried);
    const node *next = loop_next(loop, carried->carried.place), *first = NULL;
    bool meets_total = false;
    int ends = 0;
    for (guint place = 0; place < body->len; place++) {
        node *value = body->pdata[place];
        bool is_reached = false;
        for (int operand = 0; operand < value->operand_count; operand++)
            is_reached |= g_hash_table_contains(near, value->operands[operand]);
        if (is_reached && is_local(value)) {
            g_hash_table_add(near, value);
        } else if (is_reached) {
            meets_total |= node_is_total(value);
            first = value;
            ends++;
        }
    }
    for (int place = 0; place < loop->task->loop.carried_count; place++)
        ends += g_hash_table_contains(near, loop_next(loop, place));
    const node *last = last_transform(next);
    if (ends == 1 && last && node_is_fourier(first) &&
        first->task->device.fourier->axis == last->task->device.fourier->axis)
        return 2;
    return meets_total && is_local(next);
}

/* The nodes of a pass, operands first, or NULL if it cannot run ahead. */
static GPtrArray *ordered_body(const graph *owner, const node *loop, const GPtrArray *stops)
{
    const loop_info *info = &loop->task->loop;
    g_autoptr(GPtrArray) roots = g_ptr_array_copy((GPtrArray *)stops, NULL, NULL);
    for (int place = 0; place < info->carried_count; place++) {
        if (loop_next(loop, place)->loop != info->frame)
            return NULL;
        g_ptr_array_add(roots, loop_next(loop, place));
    }
    g_autoptr(GPtrArray) order = graph_order(owner, roots), body = g_ptr_array_new();
    for (guint place = 0; place < order->len; place++) {
        node *value = order->pdata[place];
        if (value->loop != info->frame)
            continue;
        /* A pass after the last could fail a check, or keep a user's code from ending. */
        const bool may_fail =
            value->kind == NODE_CHECK || unit_instance_runs_code(value->unit) ||
            (value->kind == NODE_DEVICE && !node_is_window(value) && !node_is_fourier(value));
        if ((may_fail && stops->len) || value->length || body->len == MAX_BODY)
            return NULL;
        g_ptr_array_add(body, value);
    }
    return g_steal_pointer(&body);
}

/* Takes `present` through one pass in `stride`, and gives whether the loop has stopped by then. */
static node *write_pass(mr_unit *unit, const node *loop, const GPtrArray *body,
                        const GPtrArray *stops, const loop_frame *stride, node **present,
                        node *has_stopped)
{
    const loop_frame *frame = loop->task->loop.frame;
    g_auto(rewrite) copying = rewrite_begin(unit->graph, unit->graph);
    for (guint place = 0; place < body->len; place++) {
        const node *value = body->pdata[place];
        for (int operand = -1; operand < value->operand_count; operand++) {
            node *used = operand < 0 ? value->gate : value->operands[operand];
            if (used && used->loop != frame)
                copying.copies[used->id] = used;
        }
        if (value->kind == NODE_CARRIED)
            copying.copies[value->id] = present[value->carried.place];
        node *copy = rewrite_copy(&copying, value);
        copy->loop = stride;
        for (int port = 0; port < copy->result_count; port++)
            copy->results[port]->loop = stride;
    }
    for (int place = 0; place < loop->task->loop.carried_count; place++)
        present[place] = rewrite_find(&copying, loop_next(loop, place));
    for (guint place = 0; place < stops->len; place++) {
        node *stop = stops->pdata[place];
        has_stopped = MR_EXPR(unit, "a or b", has_stopped,
                              stop->loop == frame ? rewrite_find(&copying, stop) : stop);
    }
    return has_stopped;
}

/* The number of passes that leaves the fewest seams, or 0. */
static int choose_passes(const node *loop, const loop_stops *stops, int64_t most)
{
    int best = 0;
    double fewest = 0.6 * (double)loop->task->loop.count;
    for (int passes = LEAST_PASSES; passes <= most; passes++) {
        const loop_division turns = loop_stops_divide(stops, passes);
        /* A dropped pass costs what several seams do. */
        const double seams = turns.strides + turns.singles + 4 * turns.dropped * passes;
        if (seams < fewest) {
            fewest = seams;
            best = passes;
        }
    }
    return best;
}

static double carried_bytes(const node *loop)
{
    double bytes = 0;
    for (int place = 0; place < loop->task->loop.carried_count; place++)
        bytes += (double)node_bytes(loop_start(loop, place));
    return bytes;
}

static bool is_worth_it(const mr_target *target, double spared_bytes)
{
    return clocks_to_move(target, spared_bytes) > clocks_for_a_kernel(target);
}

static int passes_to_write(const mr_unit *unit, const node *loop, const loop_stops *stops,
                           const GPtrArray *body)
{
    double spared = 0;
    int windows = 0;
    for (guint place = 0; place < body->len; place++) {
        const node *value = body->pdata[place];
        windows += node_is_window(value);
        if (value->kind == NODE_CARRIED && node_count(value) > 1)
            spared += spared_crossings(loop, body, value) * (double)node_bytes(value);
    }
    const double room = (double)unit->lowering->memory_bytes / MEMORY_SHARE / carried_bytes(loop);
    const int most = MIN(stops->unknown->len ? MOST_DROPPED_PASSES : MOST_PASSES,
                         MOST_WINDOWS / MAX(windows, 1));
    return is_worth_it(&unit->lowering->traits->target, spared)
               ? choose_passes(loop, stops, (int64_t)MIN(room, most))
               : 0;
}

node *loop_write_out(mr_unit *unit, node *loop, const loop_stops *stops)
{
    const loop_info *info = &loop->task->loop;
    if (info->frame->record_count || !loop_runs_unattended(loop) ||
        !is_worth_it(&unit->lowering->traits->target, 2 * carried_bytes(loop)))
        return loop;
    g_autoptr(GPtrArray) body = ordered_body(unit->graph, loop, stops->unknown);
    const int passes = body ? passes_to_write(unit, loop, stops, body) : 0;
    if (passes == 0)
        return loop;

    const loop_frame *frame = graph_copy_bytes(unit->graph, info->frame, sizeof(loop_frame));
    g_autofree node **present = g_new(node *, info->carried_count);
    for (int place = 0; place < info->carried_count; place++)
        present[place] = loop_carried(unit, frame, place, loop_start(loop, place));
    node *counter = present[info->carried_count - 1];
    unit->gate = NULL;
    node *has_stopped = mr_cast(unit, mr_literal_integer(unit, 0), MR_BOOL);
    for (int pass = 1; pass <= passes && !mr_failed(unit); pass++) {
        has_stopped = write_pass(unit, loop, body, stops->unknown, frame, present, has_stopped);
        present[info->carried_count - 1] =
            MR_EXPR(unit, "a + b", counter, mr_literal_integer(unit, pass));
    }
    const int lead_in = info->has_until ? 4 * passes : 0;
    return mr_failed(unit) ? loop
                           : loop_with_stride(unit->graph, loop,
                                              loop_stops_stride(stops, frame, passes, lead_in),
                                              present, has_stopped);
}
