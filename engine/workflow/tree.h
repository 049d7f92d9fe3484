/* YAML as a tree that knows where each value stands. Scalars stay text. */
#pragma once

#include "base/error.h"
#include "engine/graph/node.h"

enum { TREE_MAX_DEPTH = 64, TREE_MAX_WEIGHT = 2000000, TREE_BYTES_PER_WEIGHT = 32 };

typedef enum { TREE_SCALAR, TREE_LIST, TREE_MAPPING } tree_kind;

/* An alias shares its anchor's tree, and merge keys are already merged. */
typedef struct tree tree;
struct tree {
    tree_kind kind;
    int count;
    const tree **keys; /* of a mapping */
    const tree **items;
    const char *text; /* of a scalar */
    /* The same but for its spaces, as it stands in the file from `text_start` on. Or NULL. */
    const char *verbatim;
    position where;
    position text_start; /* past a quote, or below a block's header */
    int end_line, end_column;
    int height;
    int64_t weight; /* the values that it expands to, where long text counts as several */
    bool is_null;   /* nothing, `~` or `null`, without quotes */
    bool is_flow;   /* written with {...} or [...] */
};

/* `file` goes into the positions as it is, and may be NULL. */
const tree *tree_parse(graph *memory, const char *text, size_t length, const char *file,
                       mr_error **error);

tree *tree_new_scalar(graph *memory, const char *text, position where);
/* `keys` is NULL for a list. */
tree *tree_new_collection(graph *memory, int count, const tree *const *keys,
                          const tree *const *items, position where);

/* NULL if `self` is no mapping, or has no such key. */
const tree *tree_get(const tree *self, const char *key);
/* A list's items; anything else is its own only item, but for NULL and null, which have none. */
int tree_count(const tree *self);
const tree *tree_item(const tree *self, int place);
/* A scalar's text, or a collection on one line. */
char *tree_text(const tree *self);
/* "a list", for messages. */
const char *tree_kind_name(const tree *self);
