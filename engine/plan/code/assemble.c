/* Puts the parts of a kernel's source together. */
#include "engine/plan/code/code.h"

#include "engine/dialect/scope.h"
#include "engine/plan/plan.h"
#include "kernels/operations.h"

#include <inttypes.h>

void code_define(kernel_code *code, const char *name, int64_t number)
{
    g_string_append_printf(code->text, "#define %s %" PRId64 "\n", name, number);
}

void code_pass(emitter *out, kernel_code *code, const char *name, int64_t number)
{
    g_string_append_printf(code->text, "#define %s %s\n", name, emit_argument(out, number, false));
}

void code_pass_divisor(emitter *out, kernel_code *code, const char *name, int64_t number)
{
    g_string_append_printf(code->text,
                           "#define %1$s %2$s\n#define %1$s_over %2$s_over\n"
                           "#define %1$s_rest %2$s_rest\n",
                           name, emit_argument(out, number, true));
}

static void add_parameter(GString *declared, GString *passed, const char *type, const char *name)
{
    const char *comma = passed->len ? ", " : "";
    g_string_append_printf(declared, "%sMR_GLOBAL %s *MR_RESTRICT %s", comma, type, name);
    g_string_append_printf(passed, "%s%s", comma, name);
}

static void add_parameters(emitter *out, bool written, GString *declared, GString *passed)
{
    const GPtrArray *values = written ? out->writes : out->reads;
    for (guint place = 0; place < values->len; place++) {
        node *value = values->pdata[place];
        const char *type = storage_type(out->fusion->target, value->type);
        add_parameter(declared, passed, written ? type : emitter_text(out, "const %s", type),
                      emitter_buffer(out, value, written));
    }
}

static char *with_guards(emitter *out, const char *text, node *const *guards, int guard_count)
{
    if (guard_count == 0)
        return g_strdup(text);
    g_autoptr(GString) entry = g_string_new(NULL);
    for (int place = 0; place < guard_count; place++)
        g_string_append_printf(entry, " if (!*%s) return;",
                               emitter_buffer(out, guards[place], false));
    GString *guarded = g_string_new(NULL);
    scope_print_entry(guarded, text, entry->str);
    return g_string_free(guarded, FALSE);
}

char *code_assemble(emitter *out, const kernel_code *code, node *const *guards, int guard_count)
{
    g_autofree char *text = with_guards(out, code->text->str, guards, guard_count);
    g_autoptr(GString) declared = g_string_new(NULL);
    g_autoptr(GString) passed = g_string_new(NULL);
    add_parameters(out, false, declared, passed);
    if (out->checks->len)
        add_parameter(declared, passed, "i32", "mr_fault");
    add_parameters(out, true, declared, passed);

    /* The sums inside an index may reach twice the array's size on the way. */
    const int bits =
        MAX(out->largest, MIN(code->groups, INT32_MAX) * code->threads) > INT32_C(1) << 30 ? 64
                                                                                           : 32;
    const char *groups = out->varies ? emit_argument(out, code->groups, false)
                                     : emitter_text(out, "%" PRId64, code->groups);
    /* Dividing by a variable of 64 bits is slow, and such arrays take longer than compiling. */
    g_autoptr(GString) numbers = g_string_new(NULL);
    emitter_define_numbers(out, out->varies && bits == 32, numbers);
    for (guint place = 0; place < out->words->len; place++) {
        g_string_append_printf(declared, ", u32 mr_word%u", place);
        g_string_append_printf(passed, ", mr_word%u", place);
    }
    GString *source = g_string_new(operations_source);
    g_string_append_printf(source,
                           "\n#line 1 \"generated\"\n"
                           "typedef i%d mr_index;\ntypedef u%d mr_unsigned;\n"
                           "#define MR_GROUPS %s\n#define MR_THREADS %d\n"
                           "#define MR_BUFFERS %s\n#define MR_PASS %s\n"
                           "#define MR_KERNEL MR_ENTRY mr_%s_kernel(MR_BUFFERS)\n%s\n",
                           bits, bits, groups, code->threads, declared->str, passed->str,
                           code->name, numbers->str);
    emitter_print_formulas(out, source);
    g_string_append(source, out->functions->str);
    g_string_append(source, text);
    return g_string_free(source, FALSE);
}

const char *step_own_source(const step *kernel)
{
    return kernel->source + strlen(operations_source) + 1;
}
