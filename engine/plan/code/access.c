/* Loads and stores of a block: vector instructions where they are provably aligned, and the
 * conversions between a type in memory and in registers. */
#include "engine/plan/code/emit.h"

/* Without double precision, doubles are moved as their bits. */
static bool is_narrowed(const mr_target *target, mr_type type)
{
    return !target->has_f64 && mr_type_real(type) == MR_F64;
}

const char *storage_type(const mr_target *target, mr_type type)
{
    if (is_narrowed(target, type))
        return type == MR_F64 ? "u64" : "ulong2";
    return mr_type_name(type == MR_F16 ? MR_U16 : register_type(type));
}

/* A format that converts an element, or NULL if registers hold it as memory does. */
static const char *conversion(const mr_target *target, mr_type type, bool to_memory)
{
    if (type == MR_F16)
        return to_memory ? "mr_bits_f16_f32(%1$s)" : "mr_f16_from_bits(%1$s)";
    if (!is_narrowed(target, type))
        return NULL;
    if (type == MR_F64)
        return to_memory ? "mr_bits_f64(%1$s)" : "mr_f64_from_bits(%1$s)";
    return to_memory ? "(ulong2)(mr_bits_f64(%1$s.x), mr_bits_f64(%1$s.y))"
                     : "mr_c128(mr_f64_from_bits(%1$s.x), mr_f64_from_bits(%1$s.y))";
}

/* How many neighbours along EMIT_LANE or EMIT_ROW one instruction can move. */
static int pack_size(const emitter *self, mr_type type, const index_sum *flat, unsigned along)
{
    const mr_target *target = self->fusion->target;
    int64_t factor = 0;
    /* A CPU needs no alignment, and its compiler joins neighbouring accesses by itself. */
    if (hardware_of(target)->vectorises_loops || mr_type_is_complex(type) ||
        !index_factor(flat, along, &factor) || factor != 1)
        return 1;
    uint64_t offsets = (uint64_t)flat->constant | (along == EMIT_LANE ? self->lanes : self->rows) |
                       MAX(16 / mr_type_size(type), 1);
    for (int place = 0; place < flat->count; place++) {
        if (flat->summands[place].atom->uses != along)
            offsets |= (uint64_t)flat->summands[place].factor;
    }
    return 1 << __builtin_ctzll(offsets);
}

static const char *opencl_name(const char *storage)
{
    static const char *const names[][2] = {
        {"u8", "uchar"}, {"i8", "char"},   {"u16", "ushort"}, {"i16", "short"}, {"u32", "uint"},
        {"i32", "int"},  {"u64", "ulong"}, {"i64", "long"},   {"f32", "float"}, {"f64", "double"},
    };
    size_t place = 0;
    while (place + 1 < G_N_ELEMENTS(names) && strcmp(names[place][0], storage) != 0)
        place++;
    return names[place][1];
}

/* Lanes that are looked up mostly turn out to be neighbours, as in a padding or a shift. A CPU
 * loads those several times as fast as it gathers. */
static bool is_often_a_run(const emitter *self, snippet index)
{
    return hardware_of(self->fusion->target)->vectorises_loops && !self->shares_loops &&
           self->lanes >= 4 && index.uses & TRACE_LOOKUP && index.uses & EMIT_LANE;
}

static void emit_gather(emitter *self, const char *buffer, snippet index, snippet element)
{
    const snippet places = emit_variable(self, "mr_index", index.uses, index.text);
    emit_statement(self, index.uses & EMIT_ROW,
                   emitter_text(self, "{ const int lane = 0; MR_GATHER(&%s, %s, &%s, %d) }",
                                element.text, buffer, places.text, self->lanes));
}

/* Moves the block between memory and `element`, which is in the storage type. */
static void emit_move(emitter *self, node *value, const index_sum *flat, snippet element,
                      bool storing)
{
    const char *buffer = emitter_buffer(self, value, storing);
    const unsigned along = pack_size(self, value->type, flat, EMIT_LANE) > 1 ? EMIT_LANE : EMIT_ROW;
    const int size = pack_size(self, value->type, flat, along);
    const snippet index = emit_index(self, flat);
    if (!storing && is_often_a_run(self, index)) {
        emit_gather(self, buffer, index, element);
        return;
    }
    if (size == 1) {
        /* Unless the summands are added as addresses, a CPU's compiler cannot tell that lanes are
         * neighbours. */
        const char *widening =
            hardware_of(self->fusion->target)->vectorises_loops ? "(ptrdiff_t)0 + " : "";
        const char *cell = emitter_text(self, "%s[%s%s]", buffer, widening, index.text);
        emit_statement(self, index.uses | element.uses,
                       emitter_text(self, "%s = %s;", storing ? cell : element.text,
                                    storing ? element.text : cell));
        return;
    }
    const char *name = along == EMIT_LANE ? "lane" : "row";
    const char *storage = storage_type(self->fusion->target, value->type);
    g_autoptr(GString) part = g_string_new(element.text);
    g_string_replace(part, emitter_text(self, "[%s]", name),
                     emitter_text(self, "[%s + part]", name), 0);
    emit_statement(self, (index.uses | element.uses) & ~along,
                   emitter_text(self, "MR_EVERY(%s, %d, %d) MR_%s_PACK(%s, %s, %d, %s + (%s), %s)",
                                name, along == EMIT_LANE ? self->lanes : self->rows, size,
                                storing ? "STORE" : "LOAD", storage, opencl_name(storage), size,
                                buffer, index.text, part->str));
}

static node *held_in(const emitter *self, node *value)
{
    node *copy = self->fusion->stand_ins[value->id];
    return copy && self->fusion->homes[copy->id] != self->group ? copy : value;
}

const char *emit_address(emitter *self, node *value, coordinates at)
{
    for (; !fusion_loads(self->fusion, self->group, value); value = value->operands[0]) {
        if (!node_is_strided_view(value))
            return NULL;
        emitter_note_unit(self, value);
        at = index_operand(self->indices, value, 0, &at);
    }
    const index_sum *flat = index_flatten(self->indices, value->shape, &at);
    int64_t factor = 0;
    if (hardware_of(self->fusion->target)->aligns_vectors
            ? pack_size(self, value->type, flat, EMIT_LANE) * mr_type_size(value->type) != 16
            : !index_factor(flat, EMIT_LANE, &factor) || factor != 1)
        return NULL;
    return emitter_text(self, "%s + (%s)", emitter_buffer(self, held_in(self, value), false),
                        emit_index(self, flat).text);
}

snippet emit_load(emitter *self, node *value, const index_sum *flat)
{
    const mr_target *target = self->fusion->target;
    value = held_in(self, value);
    const snippet raw = emit_declaration(self, storage_type(target, value->type), index_uses(flat));
    emit_move(self, value, flat, raw, false);
    const char *format = conversion(target, value->type, false);
    if (!format)
        return raw;
    return emit_variable(self, mr_type_name(register_type(value->type)), raw.uses,
                         emitter_text(self, format, raw.text));
}

void emit_store(emitter *self, node *value, const index_sum *flat, snippet element)
{
    const char *format = conversion(self->fusion->target, value->type, true);
    if (format)
        element.text = emitter_text(self, format, element.text);
    emit_move(self, value, flat, element, true);
}
