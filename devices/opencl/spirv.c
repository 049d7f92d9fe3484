/* Rewrites the SPIR-V in rusticl's binaries, for a fault that no way of writing the source avoids.
 *
 * Its optimiser turns `(i64)x < 5` into a comparison of 32 bits, and gets that wrong. It does not
 * see through `~(i64)~x`, which is the same number. */
#include "devices/opencl/opencl.h"

/* The words before the module, and those that start it. */
enum { LAYOUT, MODULE_BYTES, BINARY_KIND, MAGIC, VERSION, GENERATOR, ID_BOUND, SCHEMA, FIRST };
enum { SPIRV_MAGIC = 0x07230203 };
enum { OP_TYPE_INT = 21, OP_TYPE_VECTOR = 23, OP_S_CONVERT = 114, OP_NOT = 200 };

/* An instruction's first word has its length over its operation. */
#define UNARY(operation) (4 << 16 | (operation))

static void add_conversion(GArray *out, const uint32_t *original, uint32_t narrow_type)
{
    const uint32_t wide_type = original[1], result = original[2], operand = original[3];
    const uint32_t inverted = g_array_index(out, uint32_t, ID_BOUND)++;
    const uint32_t converted = g_array_index(out, uint32_t, ID_BOUND)++;
    const uint32_t instructions[3][4] = {
        {UNARY(OP_NOT), narrow_type, inverted, operand},
        {UNARY(OP_S_CONVERT), wide_type, converted, inverted},
        {UNARY(OP_NOT), wide_type, result, converted},
    };
    g_array_append_vals(out, instructions, sizeof instructions / sizeof(uint32_t));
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
    for (size_t at = FIRST, length = 0; at < count; at += length) {
        const uint32_t *instruction = &words[at], operation = *instruction & 0xffff;
        length = CLAMP(*instruction >> 16, 1, count - at);
        /* Any instruction that starts with a type goes on with its result. */
        if (length > 2 && (operation == OP_TYPE_INT || operation == OP_TYPE_VECTOR))
            g_hash_table_add(types, GUINT_TO_POINTER(instruction[1]));
        else if (length > 2 && g_hash_table_contains(types, GUINT_TO_POINTER(instruction[1])))
            g_hash_table_insert(type_of, GUINT_TO_POINTER(instruction[2]),
                                GUINT_TO_POINTER(instruction[1]));
        const void *narrow_type =
            operation == OP_S_CONVERT && length == 4
                ? g_hash_table_lookup(type_of, GUINT_TO_POINTER(instruction[3]))
                : NULL;
        if (narrow_type)
            add_conversion(out, instruction, GPOINTER_TO_UINT(narrow_type));
        else
            g_array_append_vals(out, instruction, length);
    }
    bytes = out->len * sizeof *words;
    g_array_index(out, uint32_t, MODULE_BYTES) = bytes - MAGIC * sizeof *words;
    return g_bytes_new_take(g_array_free(out, FALSE), bytes);
}
