/* Numbers that follow from shapes. A kernel is planned for its exact shapes, but its text has only
 * names for these, and gets their values as arguments. So other shapes give the same text, and find
 * it compiled. Any of them may as well be defined as a constant, which is decided last. */
#include "engine/plan/code/emit.h"

#include <inttypes.h>

/* Up to this, a stride or an offset is more likely a pixel's or a window's than a length. */
enum { MAX_SMALL = 32 };
/* OpenCL promises this many bytes of arguments, of which a backend may take one pointer. */
enum { ARGUMENT_BYTES = 1024 - 8, MAX_WORDS = 64 };

static emit_number *number_at(const emitter *self, guint place)
{
    return &g_array_index(self->numbers, emit_number, place);
}

static guint add_number(emitter *self, emit_number wanted)
{
    for (guint place = 0; wanted.is_shared && place < self->numbers->len; place++) {
        emit_number *known = number_at(self, place);
        if (known->is_shared && known->value == wanted.value && known->literal == wanted.literal) {
            known->divides |= wanted.divides;
            return place;
        }
    }
    g_array_append_val(self->numbers, wanted);
    return self->numbers->len - 1;
}

static const char *name_of(emitter *self, guint place)
{
    return emitter_text(self, "mr_number%u", place);
}

static const char *digits(emitter *self, int64_t number)
{
    return emitter_text(self, "%" PRId64, number);
}

const char *emit_argument(emitter *self, int64_t number, bool divides)
{
    return name_of(self, add_number(self, (emit_number){number, .divides = divides}));
}

const char *emit_length(emitter *self, int64_t number)
{
    if (!self->varies)
        return digits(self, number);
    return name_of(self, add_number(self, (emit_number){number, .is_shared = true}));
}

/* A power of two is seldom a length by chance, and compilers gain most from knowing it. */
static bool stride_varies(const emitter *self, int64_t number)
{
    const int64_t size = ABS(number);
    return self->varies && !self->has_fixed_strides && size > MAX_SMALL && (size & (size - 1)) != 0;
}

const char *emit_stride(emitter *self, int64_t number)
{
    return stride_varies(self, number) ? emit_length(self, number) : digits(self, number);
}

const char *emit_division(emitter *self, const char *dividend, char sign, int64_t divisor,
                          bool is_length)
{
    if (!is_length && !stride_varies(self, divisor))
        return emitter_text(self, "(mr_unsigned)(%s) %c %" PRId64, dividend, sign, divisor);
    const guint place =
        add_number(self, (emit_number){divisor, .is_shared = true, .divides = true});
    return emitter_text(self, sign == '%' ? "%1$s_rest(%2$s)" : "%1$s_over(%2$s)",
                        name_of(self, place), dividend);
}

const char *emit_literal(emitter *self, const node *constant, bool may_vary)
{
    const mr_type type = constant->type;
    if (may_vary && constant->may_vary && !mr_type_is_complex(type) && mr_type_size(type) >= 4)
        return name_of(self,
                       add_number(self, (emit_number){.literal = constant, .is_shared = true}));
    g_autofree char *text = literal_text(&constant->constant->array, 0);
    return emitter_text(self, "%s", text);
}

/* ---- Defining them */

static const char *add_word(emitter *self, uint32_t word)
{
    g_array_append_val(self->words, word);
    return emitter_text(self, "mr_word%u", self->words->len - 1);
}

static const char *passed_literal(emitter *self, const node *constant)
{
    const mr_type type = constant->type;
    const void *data = constant->constant->array.data;
    const char *bits = NULL;
    if (mr_type_size(type) == 4) {
        bits = add_word(self, *(const uint32_t *)data);
    } else {
        const char *low = add_word(self, (uint32_t)(*(const uint64_t *)data));
        const char *high = add_word(self, (uint32_t)(*(const uint64_t *)data >> 32));
        bits = emitter_text(self, "((u64)%s << 32 | %s)", high, low);
    }
    return emitter_text(self, mr_type_is_integer(type) ? "(%s)%s" : "mr_%s_from_bits(%s)",
                        mr_type_name(type), bits);
}

/* By a product and a shift, as a compiler divides by a constant. With 2^(bits - 1) < divisor <=
 * 2^bits, rounding 2^(31 + bits) / divisor up errs too little to change a quotient of 31 bits. */
static const char *passed_division(emitter *self, int64_t divisor)
{
    const int bits = (int)g_bit_storage(divisor - 1);
    const uint64_t factor = ((UINT64_C(1) << (31 + bits)) + divisor - 1) / divisor;
    const char *product = add_word(self, (uint32_t)factor);
    return emitter_text(self, "mr_multiply_high((u32)(x), %s) >> %s", product,
                        add_word(self, bits - 1));
}

static void define_number(emitter *self, guint place, bool is_passed, GString *source)
{
    const emit_number *own = number_at(self, place);
    const char *name = name_of(self, place);
    is_passed &= ABS(own->value) <= INT32_MAX && !(own->divides && own->value < 2);
    const char *text = NULL;
    if (own->literal)
        text = is_passed ? passed_literal(self, own->literal)
                         : emit_literal(self, own->literal, false);
    else
        text = is_passed ? emitter_text(self, "(mr_index)%s", add_word(self, (uint32_t)own->value))
                         : digits(self, own->value);
    g_string_append_printf(source, "#define %s (%s)\n", name, text);
    if (own->divides)
        g_string_append_printf(source,
                               "#define %1$s_over(x) (%2$s)\n"
                               "#define %1$s_rest(x) ((mr_unsigned)(x) - %1$s_over(x) * %1$s)\n",
                               name,
                               is_passed ? passed_division(self, own->value)
                                         : emitter_text(self, "(mr_unsigned)(x) / %s", name));
}

void emitter_define_numbers(emitter *self, bool may_pass, GString *source)
{
    const int pointers = (int)(self->reads->len + 1 + self->writes->len);
    const int room = MIN((ARGUMENT_BYTES - 8 * pointers) / 4, MAX_WORDS);
    for (guint place = 0; place < self->numbers->len; place++)
        define_number(self, place, may_pass && (int)self->words->len + 3 <= room, source);
}
