/* Writes the statements that compute a block of elements of fused nodes.
 *
 * A block has `rows` times `lanes` elements, and `row` and `lane` are symbolic in its indices. So a
 * value that depends on only one of them is computed only for that one, which keeps broadcast
 * operands in registers, and a load or store that is contiguous in either becomes a vector. */
#pragma once

#include "base/hardware.h"
#include "engine/plan/common/trace.h"

/* The bits of index_uses(), beside TRACE_LOOKUP. */
enum { EMIT_LANE = 1, EMIT_ROW = 2 };

/* An expression that is valid inside loops over the `row` and `lane` that it uses. */
typedef struct {
    const char *text;
    unsigned uses;
} snippet;

/* Texts of the emitter's, so their pointers compare. */
typedef struct {
    const char *helpers, *type, *function;
} emit_formula;

/* A number that the kernel may get as an argument. */
typedef struct {
    int64_t value;
    const node *literal; /* whose value it is instead, or NULL */
    bool is_shared;      /* by all that ask for the same value */
    bool divides;
} emit_number;

typedef struct {
    const fusion *fusion;
    const group *group;

    /* Of the whole kernel. */
    GPtrArray *reads, *writes; /* nodes, in the order of their buffers' numbers */
    GPtrArray *checks;         /* NODE_CHECKs */
    GPtrArray *units;          /* whose nodes it computes */
    GArray *formulas;          /* emit_formula */
    GString *functions;
    GStringChunk *texts;
    int64_t largest;        /* array */
    bool varies;            /* its text leaves open the numbers that follow from its shapes */
    bool has_fixed_strides; /* even so */
    bool uses_quick_forms;  /* of operations, since its arithmetic outweighs its loads */
    GArray *numbers;        /* emit_number */
    GArray *words;          /* uint32_t: the arguments that hold them, once they are defined */

    /* Of the function being written. */
    int rows, lanes;
    const index_sum *row, *lane;
    index_table *indices;
    GString *body;
    /* On a CPU, statements may share loops over the lanes, which the compiler vectorises whole. The
     * unfinished loops hold those that use only the lane, and those that use the row too. */
    bool shares_loops;
    GString *loops[2];
    GHashTable *known; /* snippets, by traced_access */
    int variable_count;
} emitter;

emitter *emitter_new(const fusion *fused, const group *host);
void emitter_free(emitter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(emitter, emitter_free)

/* Text that lasts as long as the emitter. */
const char *emitter_text(emitter *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
void emitter_note_unit(emitter *self, const node *value);

void emitter_begin(emitter *self, int rows, int lanes);
/* Adds the function, with this signature, to `functions`. */
void emitter_end(emitter *self, const char *signature);
/* Says that the kernel holds the block's elements of a value already. */
void emitter_give(emitter *self, node *value, const char *text, unsigned uses);
/* A parameter from 0 to `extent`, plus the block's EMIT_LANE or EMIT_ROW if `along` is one. Then
 * `aligned` promises that the parameter is a multiple of the block's size that way. */
const index_sum *emitter_parameter(emitter *self, const char *name, int64_t extent, unsigned along,
                                   bool aligned);

/* A statement, for each row and lane that it uses. */
void emit_statement(emitter *self, unsigned uses, const char *text);
snippet emit_variable(emitter *self, const char *type, unsigned uses, const char *text);
/* The same, for the caller to fill. */
snippet emit_declaration(emitter *self, const char *type, unsigned uses);
snippet emit_index(emitter *self, const index_sum *sum);
/* The statement that reports a NODE_CHECK. */
const char *emit_check_text(emitter *self, const node *check, const char *condition);

snippet emit_element(emitter *self, node *value, const coordinates *at);
/* Computes and stores the needed members that go with `site`, for its elements at `flat`. */
void emit_members(emitter *self, const node *site, const index_sum *flat);

/* ---- Numbers, as texts that are the same for other shapes if it `varies` */

/* A name of its own. If it `divides`, NAME_over(x) and NAME_rest(x) divide an index. A divisor of 1
 * is a constant. */
const char *emit_argument(emitter *self, int64_t number, bool divides);
/* A leading extent, or a number near one. */
const char *emit_length(emitter *self, int64_t number);
/* A factor or an offset in an index, or an inner extent. */
const char *emit_stride(emitter *self, int64_t number);
/* The `sign` is / or %. */
const char *emit_division(emitter *self, const char *dividend, char sign, int64_t divisor,
                          bool is_length);
const char *emit_literal(emitter *self, const node *constant, bool may_vary);
/* Adds macros for the names to `source`, and fills `words`. It comes after all the buffers. */
void emitter_define_numbers(emitter *self, bool may_pass, GString *source);

/* ---- Formulas */

/* A NODE_FORMULA as an expression. */
const char *emit_formula_call(emitter *self, const node *value, const char *const *operands);
/* Adds to `source` the functions that those expressions call. */
void emitter_print_formulas(const emitter *self, GString *source);

/* ---- Memory */

/* The name of the kernel's pointer to a value. */
const char *emitter_buffer(emitter *self, node *value, bool written);
/* The element type of that pointer. */
const char *storage_type(const mr_target *target, mr_type type);
/* A pointer to a lane's element, if the lanes are 16 aligned bytes of memory. Or NULL. */
const char *emit_address(emitter *self, node *value, coordinates at);
snippet emit_load(emitter *self, node *value, const index_sum *flat);
void emit_store(emitter *self, node *value, const index_sum *flat, snippet element);
