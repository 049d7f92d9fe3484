/* A stack for each size, so that a thread gets back what is still in its cache, and the many that
 * small chunks need do not all grow for a few large ones. */
#include "units/io/codecs/scratch.h"

enum { SIZE_CLASSES = 65 };

G_LOCK_DEFINE_STATIC(idle);
static chunk_scratch *idle[SIZE_CLASSES];
static int holders;

void scratch_hold(void)
{
    G_LOCK(idle);
    holders++;
    G_UNLOCK(idle);
}

static void free_stack(chunk_scratch *top)
{
    while (top) {
        g_autofree chunk_scratch *self = top;
        top = self->next;
        codec_space_clear(&self->space);
        g_free(self->stored.data);
        g_free(self->plain.data);
        g_free(self->turned.data);
    }
}

void scratch_let_go(void)
{
    G_LOCK(idle);
    holders--;
    for (int size_class = 0; !holders && size_class < SIZE_CLASSES; size_class++)
        free_stack(g_steal_pointer(&idle[size_class]));
    G_UNLOCK(idle);
}

chunk_scratch *scratch_take(size_t bytes)
{
    const int size_class = (int)g_bit_storage(bytes);
    G_LOCK(idle);
    chunk_scratch *self = idle[size_class];
    idle[size_class] = self ? self->next : NULL;
    G_UNLOCK(idle);
    self = self ? self : g_new0(chunk_scratch, 1);
    self->size_class = size_class;
    return self;
}

void scratch_give_back(chunk_scratch *self)
{
    G_LOCK(idle);
    self->next = idle[self->size_class];
    idle[self->size_class] = self;
    G_UNLOCK(idle);
}
