/* Making and reading trees of YAML values. */
#include "engine/workflow/tree.h"

tree *tree_new_scalar(graph *memory, const char *text, position where)
{
    const size_t length = strlen(text);
    tree *made = graph_allocate(memory, sizeof(tree) + length + 1, NULL);
    *made = (tree){
        .kind = TREE_SCALAR,
        .text = memcpy(made + 1, text, length + 1),
        .where = where,
        .text_start = where,
        .weight = 1 + (int64_t)length / TREE_BYTES_PER_WEIGHT,
    };
    return made;
}

tree *tree_new_collection(graph *memory, int count, const tree *const *keys,
                          const tree *const *items, position where)
{
    tree *made =
        graph_allocate(memory, sizeof(tree) + (keys ? 2 : 1) * sizeof(tree *) * count, NULL);
    const tree **slots = (const tree **)(made + 1);
    *made = (tree){
        .kind = keys ? TREE_MAPPING : TREE_LIST,
        .count = count,
        .keys = keys ? slots + count : NULL,
        .items = slots,
        .where = where,
        .text_start = where,
        .height = 1,
        .weight = 1,
    };
    for (int place = 0; place < count; place++) {
        made->items[place] = items[place];
        made->height = MAX(made->height, items[place]->height + 1);
        made->weight += items[place]->weight;
        if (keys) {
            made->keys[place] = keys[place];
            made->weight += keys[place]->weight;
        }
    }
    return made;
}

const tree *tree_get(const tree *self, const char *key)
{
    for (int place = 0; self && self->kind == TREE_MAPPING && place < self->count; place++)
        if (strcmp(self->keys[place]->text, key) == 0)
            return self->items[place];
    return NULL;
}

int tree_count(const tree *self)
{
    return !self || self->is_null ? 0 : self->kind == TREE_LIST ? self->count : 1;
}

const tree *tree_item(const tree *self, int place)
{
    return self->kind == TREE_LIST ? self->items[place] : self;
}

static void append_text(GString *text, const tree *self)
{
    if (self->kind == TREE_SCALAR) {
        g_string_append(text, self->text);
        return;
    }
    g_string_append_c(text, self->keys ? '{' : '[');
    for (int place = 0; place < self->count; place++) {
        g_string_append(text, place ? ", " : "");
        if (self->keys)
            g_string_append_printf(text, "%s: ", self->keys[place]->text);
        append_text(text, self->items[place]);
    }
    g_string_append_c(text, self->keys ? '}' : ']');
}

char *tree_text(const tree *self)
{
    GString *text = g_string_new(NULL);
    append_text(text, self);
    return g_string_free(text, FALSE);
}

const char *tree_kind_name(const tree *self)
{
    if (self->kind == TREE_SCALAR)
        return self->is_null ? "nothing" : "a single value";
    return self->kind == TREE_LIST ? "a list" : "a mapping";
}
