/* What exists only while a workflow loads. Each file is first declared, which finds what every
 * name means without evaluating anything, and then built in dependency order. */
#pragma once

#include "engine/expr/expression.h"
#include "engine/graph/instance.h"
#include "engine/workflow/parameters.h"
#include "engine/workflow/registry.h"

enum {
    LOAD_MAX_UNITS = 200000,
    LOAD_MAX_NESTING = 32,
    LOAD_MAX_NAME = 200,
    LOAD_MAX_ATTEMPTS = 32
};

typedef struct {
    mr_workflow *workflow;
    const mr_load_options *options;
    registry *registry;
    graph *trees;          /* for what ends with the loading */
    graph *scratch;        /* for what ends with the use of the present file */
    GHashTable *documents; /* by real path, and by each path that led there */
    GHashTable *fallbacks; /* trees, by the address of their text */
    GChecksum *text_checksum;
    /* The names of carried values that need more digits than their starts, and of their axes that
     * lose their meaning. */
    GHashTable *widened;
    int attempts;
    GHashTable *variables; /* the names of constants by which a gradient is taken */
    GPtrArray *gradients;  /* that are yet to be made */
    size_t spent;
    int unit_count;
    bool met_unchecked; /* the failure at hand is only the use of an unchecked unit */
} loader;

/* One use of a file. */
typedef struct inclusion inclusion;
struct inclusion {
    const inclusion *outer;
    const document *document;
    parameters *parameters;
    GPtrArray *entries; /* of all its scopes */
    GPtrArray *outputs; /* entries */
};

typedef struct entry entry;

/* The top of a file, or the body of a loop. */
typedef struct scope scope;
struct scope {
    loader *loader;
    inclusion *inclusion;
    scope *outer;
    entry *owner;       /* the loop */
    const char *prefix; /* of its units' names, with the '/' */
    bool is_built_in;   /* inside a built-in unit, which sees only built-in types */
    GHashTable *names;
    GPtrArray *entries;
};

/* An expression in the file, with its names looked up. */
typedef struct {
    expression parsed;
    const tree *source;
    const scope *scope;
    node *value; /* once evaluated */
} clause;

typedef enum { USE_DATA, USE_UNPICKED, USE_ORDER } use_kind;

typedef struct {
    entry *target;
    use_kind kind;
    position where;
} use;

typedef struct {
    const tree *value;  /* NULL if left out */
    GPtrArray *clauses; /* of inputs and numbers; NULL for a named value that is none */
} declared_attribute;

/* A name in a scope: a unit, or one that is implied, such as a carried value. */
struct entry {
    const char *name;
    unit_instance *instance;
    scope *scope;
    const tree *spec;
    declared_attribute *attributes;
    clause *when;
    GArray *uses;
    scope *body; /* of a loop */
    void *data;  /* a structural unit's own */
    const unit_instance *last_user;

    /* A call in an expression is an entry in no scope's list, built when that is evaluated. */
    entry *caller;     /* of a call: the named entry in whose text it stands */
    bool is_unpicked;  /* of a call: it stands in a case that is not picked */
    GHashTable *calls; /* of a caller: how many it has of each name, or NULL */

    /* For ordering. */
    int mentions, live_mentions;
    bool is_dropped;
    GArray *needs; /* uses of entries in its own scope, its body's included */
    guint visited; /* needs so far */
    enum { ENTRY_NEW, ENTRY_OPEN, ENTRY_DONE } state;
};

/* ---- scope.c */

/* An empty array that ends with the scratch memory. */
GPtrArray *loader_array(loader *self);
scope *scope_new(loader *owner, inclusion *file, const char *prefix);
/* An entry under the name in `key`, which expressions can use if `is_visible`. */
entry *scope_add(mr_unit *unit, scope *self, const tree *key, const mr_unit_type *type,
                 bool is_visible);
/* The same for an implied entry, with its one output. */
entry *scope_imply(mr_unit *unit, scope *self, const tree *key, const mr_unit_type *type,
                   bool is_visible);
/* The entry of a call in an expression of `user`, named as in "smooth:gaussian". */
entry *scope_add_call(mr_unit *unit, scope *self, entry *user, const char *called, position where,
                      use_kind kind);
/* Records that `user` names an entry of `self` or of a scope around it. Fails if there is none. */
entry *scope_use(mr_unit *unit, const scope *self, entry *user, const char *name, use_kind kind,
                 position where);
entry *scope_find(const scope *self, const char *name);
/* NULL if there is none. */
const mr_unit_type *scope_find_type(const scope *self, const char *name);

/* ---- clause.c */

bool clause_parse(mr_unit *unit, expression *parsed, const tree *scalar);
clause *clause_declare(mr_unit *unit, scope *within, entry *user, const tree *source,
                       use_kind kind);
node *clause_evaluate(mr_unit *unit, clause *self);
/* The same, for a condition: a bool scalar. */
node *clause_condition(mr_unit *unit, clause *self, const char *key);
/* As written, with the values of small parameters put in. */
const char *clause_text(mr_unit *unit, const clause *self);
bool clause_names_units(const clause *self);
/* Adds the units that it names to the sources of `user`. */
void clause_credit(const clause *self, const unit_instance *user);

/* ---- declare.c */

extern const char *const common_keys[];
bool scope_declare(mr_unit *unit, scope *self, const tree *units);
/* `type` is NULL for one that is unknown, and may be a plugin's that was not loaded. */
void entry_set_type(mr_unit *unit, entry *self, const mr_unit_type *type, const char *name);
/* All but its type. */
bool entry_declare(mr_unit *unit, entry *self);
const declared_attribute *entry_attribute(const entry *self, const char *name);

/* ---- call.c */

/* If a unit's text is just a call, makes it the unit that is called. */
bool call_take_whole(mr_unit *unit, entry *self);
entry *call_declare(mr_unit *unit, scope *within, entry *user, const term *call, use_kind kind);

/* ---- borrow.c */

/* An `mr_unit`'s `borrow`. */
node *borrow_units(mr_unit *unit, const char *text, int count, node *const *values);

/* ---- order.c */

/* Drops the entries that feed only cases not picked, and finds what each of the rest needs. */
void inclusion_link(const inclusion *self);
/* The entries that are kept, in dependency order. Fails on a cycle. */
GPtrArray *scope_order(mr_unit *unit, const scope *self);

/* ---- settings.c */

/* Evaluates the declared attributes, and checks them against the table. */
bool entry_settle(mr_unit *unit, entry *self);

/* ---- build.c */

bool scope_build(mr_unit *unit, const scope *self);
/* In the loop and behind the gate that `unit` has. */
bool entry_build(mr_unit *unit, entry *self);
void instance_make_outputs(unit_instance *self, int count);

/* ---- inclusion.c */

/* Reads each file once, however often it is used. */
const document *loader_read(loader *self, const char *path, mr_error **error);
void loader_note(loader *self, const document *file);
/* The scope at the top of a use of `file`, with an entry for each input, in order. Give these and
 * the parameters their values, and then build it. */
scope *inclusion_begin(mr_unit *unit, loader *owner, const inclusion *outer, const document *file);
bool inclusion_build(mr_unit *unit, scope *top);

/* ---- ports.c */

/* Connect the outermost file's inputs and outputs to the host program. */
bool ports_open_inputs(mr_unit *unit, const scope *top);
bool ports_open_outputs(mr_unit *unit, const scope *top);
