/* The functions of a group of folds, which its template calls for blocks of the table. */
#pragma once

#include "engine/plan/code/code.h"

/* For each fold foldN: its _state, _empty, _merge and _across, and a _block of _lanes by `rows`
 * states, with _get and _put. And `known_folds`, which has such a block of results for each. */
void phases_declare(emitter *out);
/* foldN_SUFFIX(known, CELL, into) takes a block of cells into a block of states, and
 * cells_SUFFIX(known, CELL) stores the maps that use the results. Says whether there are any. */
bool phases_write(emitter *out, int lanes, const char *suffix);
/* results(known, RESULT) stores a block of results, and the maps of their shape. */
void phases_write_results(emitter *out);
/* Adds the template. `each` stands at its mark for every fold, whose words FOLD() names. */
void phases_add_template(emitter *out, kernel_code *code, const char *whole, const char *each);
