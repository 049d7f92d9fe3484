/* One backward pass over part of a graph, and the rules that it applies to each node. */
#pragma once

#include "engine/grad/grad.h"

typedef struct sweep sweep;

/* `seeds` has a gradient or NULL for each output, and `gradients` gets one or NULL for each input.
 * The pass looks no further than nodes with an id below `floor`. */
void sweep_run(mr_unit *unit, int floor, const GPtrArray *outputs, node *const *seeds,
               const GPtrArray *inputs, node **gradients);

/* Adds to `into` what a node's gradient goes to: its operands, or what its derivation names. */
void list_causes(const graph *owner, const node *value, GPtrArray *into, void *unused);

/* Whether a value depends on the inputs. */
bool sweep_is_active(const sweep *self, const node *value);
/* Whether it is also of a type that has gradients. */
bool sweep_wants(const sweep *self, const node *value);
/* Whether a rule may hand a value's gradient straight to its operands: nobody asks for it. */
bool sweep_may_skip(const sweep *self, const node *value);
/* Adds to a value's gradient. `part` may be of any type, and of a shape to which it broadcasts. */
void sweep_give(sweep *self, node *value, node *part);
/* The same for the gradient of `open`, which is not computed unless the scalar `gate` holds. */
void sweep_give_gated(sweep *self, node *open, node *part, node *gate);
/* Says that `value` has no derivative, or none by `cause`. */
void refuse_derivative(mr_unit *unit, const node *value, const node *cause);

/* The rules. Each gives the operands of a node their parts of its gradient, `seed`. */
void pull_operation(mr_unit *unit, sweep *self, node *value, node *seed);
void pull_choice(mr_unit *unit, sweep *self, node *choice, node *seed);
void pull_fold(mr_unit *unit, sweep *self, node *result, node *seed);
void pull_scan(mr_unit *unit, sweep *self, node *result, node *seed);
void pull_scatter(mr_unit *unit, sweep *self, node *result, node *seed);
void pull_view(mr_unit *unit, sweep *self, node *view, node *seed);
void pull_pad(mr_unit *unit, sweep *self, node *pad, node *seed);
/* With a gradient or NULL for each result. */
void pull_loop(mr_unit *unit, sweep *self, node *loop, node *const *seeds);

node *zeros_like(mr_unit *unit, const node *value);
/* Of two gradients of one value, of which either may be NULL. */
node *gradient_sum(mr_unit *unit, node *first, node *second);
/* Adds up the axes in `axes`, and keeps them with extent 1. */
node *sum_over(mr_unit *unit, node *value, unsigned axes);

static inline bool folding_is(const mr_folding *own, const mr_folding *usual)
{
    return own->count == 1 && strcmp(own->merge, usual->merge) == 0;
}

static inline bool type_has_gradients(mr_type type)
{
    return !mr_type_is_integer(type);
}
