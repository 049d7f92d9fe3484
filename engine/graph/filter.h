/* A linear filter as a system with a state: s' = A s + B x, and y = C s + D x.
 *
 * A scan needs powers of A. For the delays of a sharp filter those are huge, and cancel. So the
 * state is held in the basis where its length is that of the output that it will cause. There A
 * never stretches, and f32 is enough. */
#pragma once

#include "engine/graph/task.h"

/* A block has at most 2^FILTER_BLOCK_LEVEL samples. */
enum { FILTER_BLOCK_LEVEL = 5 };

/* Where the parts of a filter's table start. Matrices are by rows, with the last section first. */
typedef struct {
    int response;  /* D, C B, C A B ... for a block */
    int intakes;   /* B, A B ... */
    int outlets;   /* C, C A ... */
    int basis;     /* turns delays, in SciPy's order, into a state */
    int residuals; /* what f32 rounds away from the powers, up to a block's */
    int powers;    /* A, A^2, A^4 ... to the table's end */
} filter_layout;

filter_layout filter_layout_of(int order);
/* The numbers in the table for a line of `length`. */
int filter_table_count(int order, int64_t length);
/* Fills an f32 or f64 table from `sections`, as mr_filter() takes them. Gives what is wrong with
 * them, or NULL. */
const char *filter_fill_table(const mr_array *table, const mr_array *sections, int64_t length);
