/* The loop unit. */
#include "engine/expr/promotion.h"
#include "engine/graph/digits.h"
#include "engine/graph/structure.h"
#include "engine/workflow/structural.h"

typedef struct {
    entry *entry; /* NULL for a counter without a name */
    clause *start, *next;
} carried;

typedef struct {
    clause *until;
    int count; /* with the counter, which is the last */
    carried values[];
} loop_parts;

static const mr_unit_type carried_type = {.name = "carried"}, counter_type = {.name = "counter"};

static bool check_carried(mr_unit *unit, const tree *key, const tree *value)
{
    static const char *const known[] = {"start", "next", NULL};
    if (strcmp(key->text, "passes") == 0)
        return unit_fail_at(unit, key->where,
                            "'passes' is the loop's own output, and cannot be carried");
    for (int place = 0; value->keys && place < value->count; place++) {
        if (!g_strv_contains(known, value->keys[place]->text)) {
            g_autofree char *hint = document_key_hint(value, place, known);
            return unit_fail_at(unit, value->keys[place]->where, "unknown key '%s'%s",
                                value->keys[place]->text, hint);
        }
    }
    return (value->keys && value->count == 2) ||
           unit_fail_at(unit, key->where, "the carried value '%s' needs {start: ..., next: ...}",
                        key->text);
}

static bool declare_names(mr_unit *unit, entry *self, loop_parts *parts, const tree *carry)
{
    for (int place = 0; carry && place < carry->count; place++) {
        if (!check_carried(unit, carry->keys[place], carry->items[place]))
            return false;
        parts->values[place].entry =
            scope_imply(unit, self->body, carry->keys[place], &carried_type, true);
    }
    const tree *counter = entry_attribute(self, "counter")->value;
    if (counter && counter->kind != TREE_SCALAR)
        return unit_fail_at(unit, counter->where, "`counter` must be a name");
    if (counter)
        parts->values[parts->count - 1].entry =
            scope_imply(unit, self->body, counter, &counter_type, true);
    return !mr_failed(unit) &&
           scope_declare(unit, self->body, entry_attribute(self, "units")->value);
}

static bool declare_loop(mr_unit *unit, entry *self)
{
    const tree *carry = entry_attribute(self, "carry")->value;
    const tree *until = entry_attribute(self, "until")->value;
    const int count = (carry ? carry->count : 0) + 1;
    loader *owner = self->scope->loader;
    loop_parts *parts =
        graph_allocate(owner->scratch, sizeof *parts + count * sizeof(carried), NULL);
    parts->count = count;
    self->data = parts;
    self->body = scope_new(owner, self->scope->inclusion, self->instance->name);
    self->body->outer = self->scope;
    self->body->owner = self;
    if (!declare_names(unit, self, parts, carry))
        return false;
    for (int place = 0; carry && place < carry->count; place++) {
        const tree *value = carry->items[place];
        parts->values[place].start =
            clause_declare(unit, self->scope, self, tree_get(value, "start"), USE_DATA);
        parts->values[place].next =
            clause_declare(unit, self->body, self, tree_get(value, "next"), USE_DATA);
    }
    if (until)
        parts->until = clause_declare(unit, self->body, self, until, USE_DATA);
    return !mr_failed(unit);
}

/* A loop that does not run gives its starts, and no passes. */
static bool prepare_loop(mr_unit *unit, entry *self)
{
    const loop_parts *parts = self->data;
    instance_make_outputs(self->instance, parts->count);
    for (int place = 0; place < parts->count; place++) {
        const carried *each = &parts->values[place];
        node *start =
            each->start ? clause_evaluate(unit, each->start) : mr_literal_integer(unit, 0);
        self->instance->outputs[place] =
            (instance_output){each->start ? each->entry->name : "passes", start};
    }
    return !mr_failed(unit);
}

static const loop_frame *make_frame(mr_unit *unit, const loop_parts *parts)
{
    loop_frame *frame = mr_allocate(unit, sizeof *frame, NULL);
    *frame = (loop_frame){
        .outer = unit->loop,
        .unit = unit->instance,
        .depth = unit->loop ? unit->loop->depth + 1 : 1,
        .count = mr_integer(unit, "count"),
        .carried_count = parts->count,
        .names = mr_allocate(unit, parts->count * sizeof(char *), NULL),
        .has_until = parts->until != NULL,
    };
    for (int place = 0; place < parts->count; place++)
        frame->names[place] = unit->instance->outputs[place].name;
    if (frame->depth > LOOP_MAX_DEPTH)
        mr_fail(unit, "loops nest more than %d deep", LOOP_MAX_DEPTH);
    return frame;
}

/* The value at the start of a pass, as wide as an earlier attempt at loading found it to become. */
static node *present_of(mr_unit *unit, const carried *self, const loop_frame *frame, int place,
                        node **start)
{
    const bool is_widened = self->next && g_hash_table_contains(self->next->scope->loader->widened,
                                                                self->entry->instance->name);
    const mr_type type = mr_value_type(*start);
    *start =
        mr_cast(unit, *start,
                is_widened ? digits_join(type, mr_type_is_complex(type) ? MR_C128 : MR_F64) : type);
    node *present = loop_carried(unit, frame, place, *start);
    if (present && *start)
        present->is_wide = (*start)->is_wide || (is_widened && mr_type_is_integer(type));
    return present;
}

/* Gives `next` in the type of `present`, if they differ only in their digits. Where `present` has
 * too few, the body has been built for the wrong type, so this asks for the workflow to be built
 * again. */
static node *reconcile(mr_unit *unit, const carried *self, node *next, const node *present)
{
    loader *owner = self->next->scope->loader;
    const bool are_long =
        MIN(next->type, present->type) == MR_U64 && MAX(next->type, present->type) == MR_I64;
    const mr_type joined = digits_join(present->type, next->type);
    if (!are_long && digits_join(next->type, joined) != joined)
        return NULL;
    if (joined != present->type || next->is_wide > present->is_wide) {
        if (owner->attempts >= LOAD_MAX_ATTEMPTS)
            return NULL;
        g_hash_table_add(owner->widened, g_strdup(self->entry->instance->name));
    }
    return are_long ? promote(unit, next, present->type) : mr_cast(unit, next, present->type);
}

/* Names an axis of a carried value among those that an earlier attempt at loading found to change.
 */
static char *axis_key(const carried *self, int axis)
{
    return g_strdup_printf("%s/%d/", self->entry->instance->name, axis);
}

static void inherit_axes(mr_unit *unit, const carried *self, node *present, const node *start)
{
    for (int axis = 0; axis < present->shape.rank; axis++) {
        g_autofree char *key = axis_key(self, axis);
        if (!g_hash_table_contains(self->next->scope->loader->widened, key))
            mr_name_axis(unit, present, axis, mr_value_axis(unit, start, axis));
    }
}

/* The result has the axes that a pass keeps. If a pass changes one, the body has been built with a
 * meaning that holds only at the start, so this asks for the workflow to be built again. */
static void settle_axes(mr_unit *unit, const carried *self, node *result, const node *present,
                        const node *next)
{
    loader *owner = self->next->scope->loader;
    for (int axis = 0; axis < result->shape.rank; axis++) {
        const mr_axis before = mr_value_axis(unit, present, axis);
        const mr_axis after = mr_value_axis(unit, next, axis);
        const bool is_kept = (!*before.name || g_str_equal(before.name, after.name)) &&
                             (before.spacing == 0 || before.spacing == after.spacing);
        if (is_kept)
            mr_name_axis(unit, result, axis, after);
        else if (owner->attempts < LOAD_MAX_ATTEMPTS / 2)
            g_hash_table_add(owner->widened, axis_key(self, axis));
    }
}

static node *next_of(mr_unit *unit, const carried *self, node *present)
{
    if (!self->entry || !self->next)
        return MR_EXPR(unit, "a + 1", present);
    node *next = clause_evaluate(unit, self->next);
    clause_credit(self->start, self->entry->instance);
    clause_credit(self->next, self->entry->instance);
    if (!next)
        return NULL;
    const bool is_shape = !mr_shape_equal(next->shape, present->shape);
    node *fitted = is_shape ? NULL : reconcile(unit, self, next, present);
    if (fitted)
        return fitted;
    if (!is_shape && next->type == present->type)
        unit_fail_at(unit, self->next->source->where,
                     "large integers reach '%s' through more than %d other carried values; add one "
                     "to its start, as in 0 * data",
                     self->entry->name, LOAD_MAX_ATTEMPTS - 2);
    unit_fail_at(unit, self->next->source->where,
                 "'%s' starts as %s %s, but its next is %s %s; they must agree, so %s",
                 self->entry->name, mr_type_name(present->type), mr_shape_text(present->shape).text,
                 mr_type_name(next->type), mr_shape_text(next->shape).text,
                 is_shape
                     ? "start from an array of that shape, such as a `full` unit"
                     : mr_format(unit, "cast the start, as in %s(...)", mr_type_name(next->type)));
    return NULL;
}

static void build_loop(mr_unit *unit, entry *self)
{
    const loop_parts *parts = self->data;
    const int count = parts->count;
    const loop_frame *frame = make_frame(unit, parts);
    g_autofree node **starts = g_new0(node *, 4 * count);
    node **presents = starts + count, **nexts = presents + count, **results = nexts + count;
    for (int place = 0; place < count; place++) {
        const carried *each = &parts->values[place];
        starts[place] = each->start ? each->start->value : mr_literal_integer(unit, 0);
        presents[place] = present_of(unit, each, frame, place, &starts[place]);
        if (mr_failed(unit))
            return;
        if (each->entry)
            each->entry->instance->outputs[0].value = presents[place];
        if (each->next)
            inherit_axes(unit, each, presents[place], starts[place]);
    }

    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    mr_unit inside = *unit;
    inside.loop = frame;
    inside.sinks = sinks;
    if (!mr_failed(&inside))
        scope_build(&inside, self->body);
    for (int place = 0; place < count && !mr_failed(&inside); place++)
        nexts[place] = next_of(&inside, &parts->values[place], presents[place]);
    node *until = parts->until ? clause_condition(&inside, parts->until, "until") : NULL;
    unit->error = inside.error;
    if (mr_failed(unit))
        return;

    loop_close(unit, frame, starts, nexts, until, sinks, results);
    for (int place = 0; place < count && !mr_failed(unit); place++) {
        results[place]->is_wide = presents[place]->is_wide;
        self->instance->outputs[place].value = results[place];
        if (parts->values[place].next)
            settle_axes(unit, &parts->values[place], results[place], presents[place], nexts[place]);
    }
}

const structural_type loop_type = {
    .type.name = "loop",
    .type.help = "Repeats units, carrying values from each pass to the next. Each carried value is "
                 "an output under its own name, and the first is what the loop's bare name means.",
    .type.attributes =
        (const mr_attribute[]){
            {"count", MR_INTEGER, "The most passes.", .range = "0.."},
            {"counter", MR_TEXT, "A name for the number of the pass: an i64 scalar, from 0.",
             .optional = true},
            {"until", (mr_attribute_kind)STRUCTURAL_INPUT,
             "A scalar that ends the loop. It is tested after each pass, on that pass's values.",
             .optional = true},
            {"carry", (mr_attribute_kind)STRUCTURAL_MAPPING,
             "For each name, {start: ..., next: ...}: two expressions of one type and shape.",
             .optional = true},
            {"units", (mr_attribute_kind)STRUCTURAL_UNITS,
             "The units of one pass. They see the carried values and the units around the loop.",
             .optional = true},
            {"passes", MR_OUTPUT, "The number of passes that ran, as an i64 scalar."},
            {NULL},
        },
    .declare = declare_loop,
    .prepare = prepare_loop,
    .build = build_loop,
};
