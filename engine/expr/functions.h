/* The operators and functions of the expression language, and their rules for types. */
#pragma once

#include "base/nearest.h"
#include "engine/graph/context.h"

typedef struct function function;

/* By its name or its sign, where "neg" is the minus of one operand. NULL if there is none. */
const function *function_find(const char *name);
/* What follows a value after a dot, such as T. NULL if there is none. */
const function *function_find_property(const char *name);
int function_count(const function *self); /* of its operands */
void function_offer_names(nearest_name *search);
/* Fails the unit if the function does not take so many operands. */
bool function_accepts(mr_unit *unit, const function *self, int count);
node *function_call(mr_unit *unit, const function *self, int count, node *const *operands);
/* One operation on operands that are already cast, or its result if they are constants. */
node *operation_new(mr_unit *unit, const char *name, operation op, mr_type type, int count,
                    node **operands);

/* The items, which have one shape, along a new first axis. */
node *function_list(mr_unit *unit, int count, node *const *items);
