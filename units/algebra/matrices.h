/* What the units for stacks of small matrices share. */
#pragma once

#include "units/common.h"

/* One group works on a matrix, so larger ones would leave a GPU idle for long. */
#define MOST_SIDE 256
#define SIDE_HELP "Sides up to " G_STRINGIFY(MOST_SIDE) "."

/* A launch of one of kernels/algebra: see matrices.cl. */
typedef struct {
    const char *name, *source;
    mr_type type;      /* in which it computes */
    int side;          /* N */
    int height, width; /* of its table */
    int team;          /* the threads that a large table can keep busy */
    int64_t items;
} matrix_work;

/* Whether a table of this many elements is one thread's. */
bool fits_registers(mr_type type, int side, int64_t elements);
/* Double precision where there is any, as NumPy has it. */
mr_type precise_type(const mr_target *target, mr_type type);
/* The float or complex type of a result from both. */
mr_type common_float_type(mr_value *a, mr_value *b);
/* The distance from 1 to the next number, on this device. */
double epsilon_of(const mr_target *target, mr_type type);

/* The kernel with its loads, of which `b` may be NULL. */
mr_kernel *matrix_kernel(mr_unit *unit, const mr_target *target, const matrix_work *work,
                         mr_value *a, mr_value *b);

/* The input `a` in its float type, or NULL after failing if it is no stack of small matrices. */
mr_value *matrix_input(mr_unit *unit, bool is_square);
/* `value` as [batch, rows, columns], broadcast to the batch axes of `result`. */
mr_value *as_stack(mr_unit *unit, mr_value *value, mr_shape result);
/* A task whose outputs follow the batch axes of `a`, and of `b` if there is one. */
mr_task *matrix_task(mr_unit *unit, void (*lower)(mr_unit *unit, const mr_lowering *job),
                     mr_value *a, mr_value *b);

/* a @ b as a fold, which becomes a map where the sum is short. They have one rank. */
mr_value *stack_product(mr_unit *unit, mr_value *a, mr_value *b);
/* Each matrix transposed and conjugated. */
mr_value *adjoint(mr_unit *unit, mr_value *stack);

/* Equations a x = b, whose sides have one type and one rank. */
typedef struct {
    mr_value *a, *b;
    mr_shape shape; /* of x */
    bool is_vector; /* b came without its last axis */
} equations;

/* By NumPy's rules. False after failing. */
bool equations_of(mr_unit *unit, mr_value *a, mr_value *b, equations *found);
/* One matrix for a stack of right-hand sides needs solving only once, with those side by side. */
mr_value *side_by_side(mr_unit *unit, mr_value *stack);
mr_value *stacked_again(mr_unit *unit, mr_value *wide, int64_t batch);

/* Jacobi's kernel on [batch, n, n], without its outputs. */
mr_kernel *jacobi_kernel(mr_unit *unit, const mr_target *target, mr_value *a, bool is_hermitian);
