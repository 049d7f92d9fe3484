/* Folds over pairs: those whose elements are computed from much smaller arrays, by broadcasting. */
#pragma once

#include "engine/plan/fold/fold.h"

/* A node of the pairs themselves, which is computed where it is used. The others are operands. */
static inline bool pairs_include(const double *reuse, const node *value)
{
    return reuse[value->id] >= 2;
}

/* One way in which the pairs read an operand. Each mask has a bit for each axis of the fold. */
typedef struct {
    node *value;
    unsigned uses;
    unsigned axis_uses[MR_MAX_RANK]; /* for each of its own axes */
} pairs_read;

typedef struct {
    GArray *reads; /* pairs_read */
    int size;      /* the nodes that are computed for one pair */
} pairs_survey;

/* False if the fold is not one over pairs, or is too large for a kernel. Free `reads` either way.
 */
bool pairs_survey_fold(const double *reuse, const node *fold, pairs_survey *found);
