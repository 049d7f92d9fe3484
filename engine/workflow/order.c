/* Which units are kept, and in what order they are built. Nothing here recurses along a chain. */
#include "engine/workflow/scope.h"

static void drop(GPtrArray *dropped, entry *self)
{
    if (!self->is_dropped)
        g_ptr_array_add(dropped, self);
    self->is_dropped = true;
}

/* Works back from the units that only unpicked cases mention. So a unit that nothing mentions
 * stays, and so does a cycle, to be reported. */
static void drop_unpicked(const GPtrArray *entries)
{
    for (guint place = 0; place < entries->len; place++) {
        const GArray *uses = ((entry *)entries->pdata[place])->uses;
        for (guint index = 0; index < uses->len; index++) {
            const use *each = &g_array_index(uses, use, index);
            each->target->mentions += each->kind != USE_ORDER;
            each->target->live_mentions += each->kind == USE_DATA;
        }
    }
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    for (guint place = 0; place < entries->len; place++) {
        entry *each = entries->pdata[place];
        if (each->mentions && !each->live_mentions)
            drop(dropped, each);
    }
    for (guint place = 0; place < dropped->len; place++) {
        const entry *gone = dropped->pdata[place];
        for (guint index = 0; index < gone->uses->len; index++) {
            const use *each = &g_array_index(gone->uses, use, index);
            if (each->kind == USE_DATA && --each->target->live_mentions == 0)
                drop(dropped, each->target);
        }
        for (guint index = 0; gone->body && index < gone->body->entries->len; index++)
            drop(dropped, gone->body->entries->pdata[index]);
    }
}

void inclusion_link(const inclusion *self)
{
    drop_unpicked(self->entries);
    for (guint place = 0; place < self->entries->len; place++) {
        entry *user = self->entries->pdata[place];
        for (guint index = 0; !user->is_dropped && index < user->uses->len; index++) {
            const use *each = &g_array_index(user->uses, use, index);
            /* What a loop's body needs from outside, the loop needs. */
            entry *peer = user;
            while (peer && peer->scope != each->target->scope)
                peer = peer->scope->owner;
            if (peer && each->kind != USE_UNPICKED && !each->target->is_dropped)
                g_array_append_val(peer->needs, *each);
        }
    }
}

static void fail_on_cycle(mr_unit *unit, GPtrArray *path, const use *closing)
{
    enum { MOST_SHOWN = 20 };
    guint first = 0;
    g_ptr_array_find(path, closing->target, &first);
    const entry *last = path->pdata[path->len - 1];
    g_autoptr(GString) members = g_string_new(last->name);
    for (guint place = first; place < path->len; place++) {
        if (place < first + MOST_SHOWN || place + 1 == path->len)
            g_string_append_printf(members, " -> %s", ((entry *)path->pdata[place])->name);
        else if (place == first + MOST_SHOWN)
            g_string_append(members, " -> ...");
    }
    mr_unit speaker = {.instance = last->instance, .failure = unit->failure};
    unit_fail_at(&speaker, closing->where, "these units need each other in a cycle: %s",
                 members->str);
    unit->error = speaker.error;
}

/* Depth first, so that the file's order stays wherever nothing forbids it. */
GPtrArray *scope_order(mr_unit *unit, const scope *self)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new(), path = g_ptr_array_new();
    for (guint place = 0; place < self->entries->len; place++) {
        entry *root = self->entries->pdata[place];
        if (root->state == ENTRY_NEW && !root->is_dropped)
            g_ptr_array_add(path, root);
        while (path->len) {
            entry *top = path->pdata[path->len - 1];
            top->state = top->visited < top->needs->len ? ENTRY_OPEN : ENTRY_DONE;
            if (top->state == ENTRY_DONE) {
                g_ptr_array_add(order, g_ptr_array_steal_index(path, path->len - 1));
                continue;
            }
            const use *need = &g_array_index(top->needs, use, top->visited++);
            if (need->target->state == ENTRY_OPEN) {
                fail_on_cycle(unit, path, need);
                return NULL;
            }
            if (need->target->state == ENTRY_NEW)
                g_ptr_array_add(path, need->target);
        }
    }
    return g_steal_pointer(&order);
}
