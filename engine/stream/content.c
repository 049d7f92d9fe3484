/* A checksum of what a stage computes. Stages of the same shapes may hold quite different values,
 * since what is stored, and in which order, follows from the limits and from how work was shared.
 */
#include "engine/stream/divider.h"

#include "engine/graph/digest.h"

static void add_node(const staging *all, GChecksum *digest, const node *value)
{
    digest_number(digest, value->kind);
    digest_form(digest, value);
    if (digest_fields(digest, value))
        return;
    if (value->kind == NODE_RESULT || value->kind == NODE_CARRIED) {
        digest_number(digest, value->kind == NODE_RESULT ? value->port : value->carried.place);
    } else if (store_of(value)) {
        digest_number(digest, staging_store_place(all, value));
    } else {
        /* Such a task is opaque. But it was made before any stage was tried, so its id holds. */
        digest_text(digest, unit_instance_name(value->unit));
        digest_number(digest, value->id);
    }
    for (int axis = 0; value->kind == NODE_HOST && axis < MR_MAX_RANK; axis++)
        digest_number(digest, value->task->host.origin[axis]);
}

static void add_graph(const staging *all, GChecksum *digest, const GPtrArray *roots)
{
    g_autoptr(GPtrArray) order = graph_order(all->graph, roots);
    g_autofree guint *places = NODE_TABLE(guint, all->graph);
    for (guint place = 0; place < order->len; place++) {
        const node *each = order->pdata[place];
        places[each->id] = place + 1;
        add_node(all, digest, each);
        digest_number(digest, each->gate ? places[each->gate->id] : 0);
        digest_number(digest, each->operand_count);
        for (int operand = 0; operand < each->operand_count; operand++)
            digest_number(digest, places[each->operands[operand]->id]);
    }
    for (guint place = 0; place < roots->len; place++)
        digest_number(digest, places[((const node *)roots->pdata[place])->id]);
}

char *content_of_whole(const staging *all, const GPtrArray *sinks)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    add_graph(all, digest, sinks);
    return g_strdup(g_checksum_get_string(digest));
}

char *content_of_chunks(const staging *all, const region *work, int operand, const GArray *chunks)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    digest_number(digest, operand);
    for (guint place = 0; place < work->targets->len; place++) {
        const piece *target = work->targets->pdata[place];
        g_ptr_array_add(roots, target->value);
        digest_number(digest, target->axis);
    }
    add_graph(all, digest, roots);
    /* Partial results have one shape, however long the chunks are that they come from. */
    for (guint number = 0; number < chunks->len; number++)
        digest_number(digest, g_array_index(chunks, chunk, number).origins[SLIDE_TARGETS - 1]);
    return g_strdup(g_checksum_get_string(digest));
}
