/* Rewrites the SPIR-V in rusticl's binaries, for faults that any source could meet.
 *
 * Its optimiser turns `(i64)x < 5` into a comparison of 32 bits, and gets that wrong. It does not
 * see through `~(i64)~x`, which is the same number. It also goes wrong where a byte that was turned
 * into a float is one side of a choice, so bytes become words first. */
#include "devices/opencl/opencl.h"

/* The words before the module, and those that start it. */
enum { LAYOUT, MODULE_BYTES, BINARY_KIND, MAGIC, VERSION, GENERATOR, ID_BOUND, SCHEMA, FIRST };
enum { SPIRV_MAGIC = 0x07230203 };
enum { OP_TYPE_INT = 21, OP_TYPE_VECTOR = 23, OP_NOT = 200 };
enum { OP_SIGNED_TO_FLOAT = 111, OP_UNSIGNED_TO_FLOAT, OP_U_CONVERT, OP_S_CONVERT };

typedef struct {
    GArray *words;
    GHashTable *types, *type_of;   /* of integers and vectors; by the id of a value */
    uint32_t byte_type, word_type; /* or 0 */
} module;

/* Gives the result, which is a new id in place of 0. A first word has a length over an operation.
 */
static uint32_t add_unary(module *self, uint32_t operation, uint32_t type, uint32_t result,
                          uint32_t operand)
{
    if (!result)
        result = g_array_index(self->words, uint32_t, ID_BOUND)++;
    const uint32_t instruction[] = {4 << 16 | operation, type, result, operand};
    g_array_append_vals(self->words, instruction, G_N_ELEMENTS(instruction));
    return result;
}

static uint32_t add_widening(module *self, uint32_t from, uint32_t to, uint32_t result,
                             uint32_t operand)
{
    const uint32_t inverted = add_unary(self, OP_NOT, from, 0, operand);
    return add_unary(self, OP_NOT, to, result, add_unary(self, OP_S_CONVERT, to, 0, inverted));
}

/* Adds what replaces an instruction of four words, or gives false if it stays. */
static bool replace(module *self, const uint32_t *instruction)
{
    const uint32_t operation = instruction[0] & 0xffff, to = instruction[1];
    const uint32_t result = instruction[2], operand = instruction[3];
    const uint32_t from =
        GPOINTER_TO_UINT(g_hash_table_lookup(self->type_of, GUINT_TO_POINTER(operand)));
    if (from && operation == OP_S_CONVERT)
        return add_widening(self, from, to, result, operand);
    if (!from || from != self->byte_type || !self->word_type ||
        (operation != OP_SIGNED_TO_FLOAT && operation != OP_UNSIGNED_TO_FLOAT))
        return false;
    const uint32_t word = operation == OP_SIGNED_TO_FLOAT
                              ? add_widening(self, from, self->word_type, 0, operand)
                              : add_unary(self, OP_U_CONVERT, self->word_type, 0, operand);
    return add_unary(self, OP_SIGNED_TO_FLOAT, to, result, word);
}

/* Any instruction that starts with a type goes on with its result. */
static void note_types(module *self, const uint32_t *instruction)
{
    const uint32_t operation = instruction[0] & 0xffff;
    void *first = GUINT_TO_POINTER(instruction[1]);
    if (operation == OP_TYPE_INT && (instruction[2] == 8 || instruction[2] == 32))
        *(instruction[2] == 8 ? &self->byte_type : &self->word_type) = instruction[1];
    if (operation == OP_TYPE_INT || operation == OP_TYPE_VECTOR)
        g_hash_table_add(self->types, first);
    else if (g_hash_table_contains(self->types, first))
        g_hash_table_insert(self->type_of, GUINT_TO_POINTER(instruction[2]), first);
}

GBytes *opencl_hide_widening(GBytes *binary)
{
    size_t bytes = 0;
    const uint32_t *words = g_bytes_get_data(binary, &bytes);
    const size_t count = bytes / sizeof *words;
    if (count < FIRST || words[LAYOUT] != 1 || words[MAGIC] != SPIRV_MAGIC ||
        words[MODULE_BYTES] != bytes - MAGIC * sizeof *words)
        return g_bytes_ref(binary);
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) type_of = g_hash_table_new(NULL, NULL);
    GArray *out = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *words), words, FIRST);
    module self = {out, types, type_of};
    for (size_t at = FIRST, length = 0; at < count; at += length) {
        length = CLAMP(words[at] >> 16, 1, count - at);
        if (length > 2)
            note_types(&self, &words[at]);
        if (length != 4 || !replace(&self, &words[at]))
            g_array_append_vals(out, &words[at], length);
    }
    bytes = out->len * sizeof *words;
    g_array_index(out, uint32_t, MODULE_BYTES) = bytes - MAGIC * sizeof *words;
    return g_bytes_new_take(g_array_free(out, FALSE), bytes);
}
