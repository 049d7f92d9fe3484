/* Cheaper ways for a CPU to get the same value from a few steps of one lane loop. The steps that
 * they pass over are still printed, and the compiler drops those that nothing else uses. */
#include "engine/plan/code/operations.h"
#include "engine/plan/code/tile/printer.h"
#include "engine/plan/tile/lanes.h"

#include <math.h>

static bool is_operation(const cell_step *step, operation wanted)
{
    return step->kind == CELL_COMPUTE && step->value->kind == NODE_OPERATION &&
           step->value->operation == wanted;
}

static const cell_step *source_of(const tile_printer *self, const cell_step *step, int place)
{
    return cells_step(self->program, step->reads[place].step);
}

/* The least number whose rounded root is above `length`, or also equal to it. */
static double least_square(double length, mr_type type, bool may_equal)
{
    double square =
        type == MR_F32 ? (float)(length * length * (1 - 0x1p-21)) : length * length * (1 - 0x1p-50);
    for (;;) {
        const double root = type == MR_F32 ? sqrtf((float)square) : sqrt(square);
        if (root > length || (may_equal && root == length))
            return square;
        square = type == MR_F32 ? nextafterf((float)square, INFINITY) : nextafter(square, INFINITY);
    }
}

/* A distance beside a moderate constant needs neither its scaling nor its root. */
static const char *compared_distance(tile_printer *self, int number)
{
    const cell_step *step = cells_step(self->program, number);
    const bool is_less = is_operation(step, OP_LESS) || is_operation(step, OP_LESS_EQUAL);
    if (!is_less && !is_operation(step, OP_GREATER) && !is_operation(step, OP_GREATER_EQUAL))
        return NULL;
    const cell_step *distance = source_of(self, step, 0), *limit = source_of(self, step, 1);
    const mr_type type = distance->value->type;
    if (!is_operation(distance, OP_HYPOT) || !step_is_literal(limit) ||
        limit->value->type != type || !read_is_local(self->kernel, number, step->reads) ||
        (type != MR_F32 && !self->target->has_f64))
        return NULL;
    const void *data = limit->value->constant->array.data;
    const double length = type == MR_F32 ? *(const float *)data : *(const double *)data;
    if (!(length > 0x1p-30 && length < 0x1p30))
        return NULL;
    const double square = least_square(
        length, type, is_operation(step, OP_LESS) || is_operation(step, OP_GREATER_EQUAL));
    const mr_array bound = {type, MR_SCALAR,
                            type == MR_F32 ? (void *)&(float){(float)square} : &(double){square}};
    g_autofree char *text = literal_text(&bound, 0);
    return TEXT("TILE_%s(%s, %s, %s)", is_less ? "NEARER" : "FARTHER",
                printer_read(self, step->reads->step, &distance->reads[0], "slot"),
                printer_read(self, step->reads->step, &distance->reads[1], "slot"), text);
}

static bool fits_in_i32(const cell_step *step)
{
    if (step_is_literal(step)) {
        const int64_t number = *(const int64_t *)step->value->constant->array.data;
        return number >= INT32_MIN && number <= INT32_MAX;
    }
    if (!is_operation(step, OP_CAST))
        return false;
    const mr_type from = step->value->operands[0]->type;
    return from == MR_BOOL || from == MR_I32 ||
           (mr_type_is_integer(from) && mr_type_size(from) < 4);
}

/* Vectors hold twice as many counters if their sums are not widened before they saturate. */
static const char *saturated_sum(tile_printer *self, int number)
{
    const cell_step *step = cells_step(self->program, number);
    if (!is_operation(step, OP_CAST) || step->value->type != MR_I32)
        return NULL;
    const cell_step *sum = source_of(self, step, 0);
    if ((!is_operation(sum, OP_ADD) && !is_operation(sum, OP_SUBTRACT)) ||
        sum->value->type != MR_I64 || !read_is_local(self->kernel, number, step->reads) ||
        !fits_in_i32(source_of(self, sum, 0)) || !fits_in_i32(source_of(self, sum, 1)))
        return NULL;
    return TEXT("tile_saturated_sum(%s, %s, %d)",
                printer_read(self, step->reads->step, &sum->reads[0], "slot"),
                printer_read(self, step->reads->step, &sum->reads[1], "slot"),
                is_operation(sum, OP_SUBTRACT));
}

const char *printer_shortcut(tile_printer *self, int number)
{
    const char *text = compared_distance(self, number);
    return text ? text : saturated_sum(self, number);
}
