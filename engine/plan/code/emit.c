/* Writes the statements that compute a block of elements of fused nodes. */
#include "engine/plan/code/emit.h"

#include "engine/plan/common/operations.h"

typedef struct {
    traced_access key; /* without an index for a given value */
    snippet element;
} known_element;

emitter *emitter_new(const fusion *fused, const group *host)
{
    emitter *self = g_new(emitter, 1);
    *self = (emitter){
        .fusion = fused,
        .group = host,
        .reads = g_ptr_array_new(),
        .writes = g_ptr_array_new(),
        .checks = g_ptr_array_new(),
        .units = g_ptr_array_new(),
        .formulas = g_array_new(FALSE, FALSE, sizeof(emit_formula)),
        .functions = g_string_new(NULL),
        .texts = g_string_chunk_new(1024),
        .numbers = g_array_new(FALSE, FALSE, sizeof(emit_number)),
        .words = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .indices = index_table_new(),
        .body = g_string_new(NULL),
        .loops = {g_string_new(NULL), g_string_new(NULL)},
        .known = g_hash_table_new_full(access_hash, access_equal, g_free, NULL),
    };
    return self;
}

void emitter_free(emitter *self)
{
    g_ptr_array_unref(self->reads);
    g_ptr_array_unref(self->writes);
    g_ptr_array_unref(self->checks);
    g_ptr_array_unref(self->units);
    g_array_unref(self->formulas);
    g_string_free(self->functions, TRUE);
    g_string_chunk_free(self->texts);
    g_array_unref(self->numbers);
    g_array_unref(self->words);
    index_table_free(self->indices);
    g_string_free(self->body, TRUE);
    g_string_free(self->loops[0], TRUE);
    g_string_free(self->loops[1], TRUE);
    g_hash_table_unref(self->known);
    g_free(self);
}

/* Takes over `text`. Equal texts are kept once, so their pointers compare. */
static const char *keep(emitter *self, char *text)
{
    const char *kept = g_string_chunk_insert_const(self->texts, text);
    g_free(text);
    return kept;
}

const char *emitter_text(emitter *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(self, text);
}

static guint place_in(GPtrArray *list, const void *item)
{
    guint place = list->len;
    if (!g_ptr_array_find(list, item, &place))
        g_ptr_array_add(list, (void *)item);
    return place;
}

void emitter_note_unit(emitter *self, const node *value)
{
    if (value->unit && (!value->is_borrowed || self->fusion->stored[value->id]))
        place_in(self->units, value->unit);
}

const char *emitter_buffer(emitter *self, node *value, bool written)
{
    self->largest = MAX(self->largest, node_count(value));
    return emitter_text(self, written ? "mr_out%u" : "mr_in%u",
                        place_in(written ? self->writes : self->reads, value));
}

void emitter_begin(emitter *self, int rows, int lanes)
{
    index_table_free(self->indices);
    self->indices = index_table_new();
    self->rows = rows;
    self->lanes = lanes;
    self->row = index_variable(self->indices, "row", rows, EMIT_ROW);
    self->lane = index_variable(self->indices, "lane", lanes, EMIT_LANE);
    self->variable_count = 0;
    self->shares_loops = false;
    g_string_truncate(self->body, 0);
    g_hash_table_remove_all(self->known);
}

static void finish_loops(emitter *self)
{
    for (int by_row = 0; by_row < 2; by_row++) {
        if (self->loops[by_row]->len)
            g_string_append_printf(
                self->body, "    %sMR_VECTOR_LOOP(lane, %d) {\n%s    }\n",
                by_row ? emitter_text(self, "MR_ROLLED for (int row = 0; row < %d; row++) ",
                                      self->rows)
                       : "",
                self->lanes, self->loops[by_row]->str);
        g_string_truncate(self->loops[by_row], 0);
    }
}

void emitter_end(emitter *self, const char *signature)
{
    finish_loops(self);
    g_string_append_printf(self->functions, "MR_FUNCTION %s\n{\n%s}\n\n", signature,
                           self->body->str);
}

static snippet remember(emitter *self, node *value, const index_sum *flat, snippet element)
{
    const known_element entry = {{value, flat}, element};
    g_hash_table_add(self->known, g_memdup2(&entry, sizeof entry));
    return element;
}

void emitter_give(emitter *self, node *value, const char *text, unsigned uses)
{
    remember(self, value, NULL, (snippet){text, uses});
}

const index_sum *emitter_parameter(emitter *self, const char *name, int64_t extent, unsigned along,
                                   bool aligned)
{
    index_table *table = self->indices;
    const int size = along == EMIT_LANE ? self->lanes : along == EMIT_ROW ? self->rows : 1;
    if (size == 1)
        return index_variable(table, name, extent, 0);
    const index_sum *within = along == EMIT_LANE ? self->lane : self->row;
    if (!aligned)
        return index_add(table, within, 1, index_variable(table, name, extent - size + 1, 0));
    const char *block = emitter_text(self, "(mr_index)((mr_unsigned)%s / %d)", name, size);
    return index_add(table, within, size, index_variable(table, block, extent / size, 0));
}

void emit_statement(emitter *self, unsigned uses, const char *text)
{
    if (self->shares_loops && uses & EMIT_LANE) {
        g_string_append_printf(self->loops[(uses & EMIT_ROW) != 0], "        %s\n", text);
        return;
    }
    g_string_append(self->body, "    ");
    if (uses & EMIT_ROW)
        g_string_append_printf(self->body, "MR_EACH(row, %d) ", self->rows);
    if (uses & EMIT_LANE)
        g_string_append_printf(self->body, "MR_EACH(lane, %d) ", self->lanes);
    g_string_append_printf(self->body, "%s\n", text);
}

snippet emit_declaration(emitter *self, const char *type, unsigned uses)
{
    const char *name = emitter_text(self, "t%d", self->variable_count++);
    g_string_append_printf(self->body, "    %s %s", type, name);
    if (uses & EMIT_ROW)
        g_string_append_printf(self->body, "[%d]", self->rows);
    if (uses & EMIT_LANE)
        g_string_append_printf(self->body, "[%d]", self->lanes);
    g_string_append(self->body, ";\n");
    return (snippet){emitter_text(self, "%s%s%s", name, uses & EMIT_ROW ? "[row]" : "",
                                  uses & EMIT_LANE ? "[lane]" : ""),
                     uses};
}

snippet emit_variable(emitter *self, const char *type, unsigned uses, const char *text)
{
    if (uses & (EMIT_ROW | EMIT_LANE)) {
        const snippet array = emit_declaration(self, type, uses);
        emit_statement(self, uses, emitter_text(self, "%s = %s;", array.text, text));
        return array;
    }
    const char *name = emitter_text(self, "t%d", self->variable_count++);
    emit_statement(self, 0, emitter_text(self, "const %s %s = %s;", type, name, text));
    return (snippet){name, uses};
}

snippet emit_index(emitter *self, const index_sum *sum)
{
    GString *text = g_string_new(NULL);
    for (int place = 0; place < sum->count; place++) {
        index_atom *atom = sum->summands[place].atom;
        if (!atom->text) {
            const char *division =
                emit_division(self, emit_index(self, atom->dividend).text,
                              atom->kind == ATOM_QUOTIENT ? '/' : '%', atom->divisor, false);
            atom->text = emit_variable(self, "mr_index", atom->uses, division).text;
        }
        g_string_append_printf(text, "%s%s", place ? " + " : "", atom->text);
        if (sum->summands[place].factor != 1)
            g_string_append_printf(text, " * (mr_index)%s",
                                   emit_stride(self, sum->summands[place].factor));
    }
    if (sum->constant || !sum->count)
        g_string_append_printf(text, "%s%s", sum->count ? " + " : "",
                               emit_stride(self, sum->constant));
    return (snippet){keep(self, g_string_free(text, FALSE)), index_uses(sum)};
}

static const char *type_in_registers(const node *value)
{
    return mr_type_name(register_type(value->type));
}

static const char *extent_text(emitter *self, mr_shape shape, int axis)
{
    return (axis ? emit_stride : emit_length)(self, shape.extent[axis]);
}

static snippet emit_view(emitter *self, node *value, const coordinates *at)
{
    coordinates inner = index_operand(self->indices, value, 0, at);
    const mr_shape shape = value->operands[0]->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (inner.at[axis])
            continue;
        const int operand = value->places[axis].operand;
        const coordinates index_at = index_operand(self->indices, value, operand, at);
        const snippet index = emit_element(self, value->operands[operand], &index_at);
        const snippet held = emit_variable(
            self, "mr_index", index.uses,
            emitter_text(self, "mr_within(%s, %s)", index.text, extent_text(self, shape, axis)));
        inner.at[axis] =
            index_variable(self->indices, held.text, shape.extent[axis], held.uses | TRACE_LOOKUP);
    }
    return emit_element(self, value->operands[0], &inner);
}

static snippet emit_pad(emitter *self, node *value, const coordinates *at)
{
    node *source = value->operands[0];
    const pad_info pad = value->pad;
    const int64_t extent = source->shape.extent[pad.axis];
    coordinates inner = index_operand(self->indices, value, 0, at);
    if (index_is_within(inner.at[pad.axis], extent))
        return emit_element(self, source, &inner);
    const snippet wanted = emit_index(self, inner.at[pad.axis]);
    const bool is_near = value->shape.extent[pad.axis] < 2 * extent;
    const int edge = pad.edge >= MR_CONSTANT ? MR_NEAREST : pad.edge;
    const snippet held =
        emit_variable(self, "mr_index", wanted.uses,
                      emitter_text(self, "mr_edge%s(%s, %s, %d)", is_near ? "_near" : "",
                                   wanted.text, extent_text(self, source->shape, pad.axis), edge));
    inner.at[pad.axis] = index_variable(self->indices, held.text, extent, held.uses | TRACE_LOOKUP);
    const snippet element = emit_element(self, source, &inner);
    if (pad.edge != MR_CONSTANT)
        return element;
    return emit_variable(self, type_in_registers(value), held.uses | element.uses,
                         emitter_text(self, "%s == %s ? %s : MR_ZERO_%s", held.text, wanted.text,
                                      element.text, mr_type_name(value->type)));
}

/* A CPU's compiler does not vectorise calls of maths functions, so they are asked for as vectors.
 */
static snippet emit_vector_call(emitter *self, const node *value, const snippet *operands,
                                unsigned uses)
{
    const char *type = type_in_registers(value);
    const bool is_double = value->type == MR_F64 && self->fusion->target->has_f64;
    g_autoptr(GString) arguments = g_string_new(NULL);
    for (int place = 0; place < value->operand_count; place++) {
        const snippet array = emit_variable(self, type, uses, operands[place].text);
        g_string_append_printf(arguments, "%s(%s%d)(MR_LIST%d(&%s))", place ? ", " : "",
                               is_double ? "double" : "float", self->lanes, self->lanes,
                               array.text);
    }
    const snippet result = emit_declaration(self, type, uses);
    finish_loops(self);
    emit_statement(self, uses & EMIT_ROW,
                   emitter_text(self, "{ const int lane = 0; vstore%d(%s(%s), 0, &%s); }",
                                self->lanes, operation_function(value), arguments->str,
                                result.text));
    return result;
}

const char *emit_check_text(emitter *self, const node *check, const char *condition)
{
    place_in(self->checks, check);
    return emitter_text(self, "if (!%s) *mr_fault = %d;", condition, check->id + 1);
}

/* Whether an operation is several times as fast with a constant there. */
static bool wants_constant(const node *value, int place)
{
    return value->kind == NODE_OPERATION && place == 1 &&
           (value->operation == OP_FLOOR_DIVIDE || value->operation == OP_MODULO ||
            value->operation == OP_POWER);
}

static snippet emit_quickly(emitter *self, const node *value, const char *const *texts,
                            unsigned uses)
{
    const snippet result = emit_declaration(self, type_in_registers(value), uses);
    const char *quick = keep(self, operation_quick_text(value, texts));
    const char *exact = keep(self, operation_wary_text(value, texts));
    emit_statement(self, 0, "{ bool is_plain = true;");
    emit_statement(self, uses, emitter_text(self, "%s = %s;", result.text, quick));
    emit_statement(self, 0, "if (!is_plain) {");
    emit_statement(self, uses, emitter_text(self, "%s = %s;", result.text, exact));
    emit_statement(self, 0, "} }");
    return result;
}

static snippet emit_function(emitter *self, node *value, const coordinates *at)
{
    g_autofree snippet *operands = g_new0(snippet, value->operand_count + 1);
    g_autofree const char **texts = g_new0(const char *, value->operand_count + 1);
    unsigned uses = 0;
    for (int place = 0; place < value->operand_count; place++) {
        const coordinates inner = index_operand(self->indices, value, place, at);
        node *operand = value->operands[place];
        operands[place] = operand->may_vary && wants_constant(value, place)
                              ? (snippet){emit_literal(self, operand, false)}
                              : emit_element(self, operand, &inner);
        texts[place] = operands[place].text;
        uses |= operands[place].uses;
    }
    if (value->kind == NODE_CHECK)
        emit_statement(self, operands[1].uses, emit_check_text(self, value, texts[1]));
    if (value->kind == NODE_CHECK || value->kind == NODE_COPY)
        return operands[0];
    if (value->kind == NODE_FORMULA)
        return emit_variable(self, type_in_registers(value), uses,
                             emit_formula_call(self, value, texts));
    if (hardware_of(self->fusion->target)->vectorises_loops && uses & EMIT_LANE &&
        operation_function(value) && !(self->shares_loops && operation_is_inlined(value)))
        return emit_vector_call(self, value, operands, uses);
    const int block = (uses & EMIT_LANE ? self->lanes : 1) * (uses & EMIT_ROW ? self->rows : 1);
    if (self->uses_quick_forms && block >= 4 &&
        operation_has_quick_form(self->fusion->target, value))
        return emit_quickly(self, value, texts, uses);
    return emit_variable(self, type_in_registers(value), uses,
                         keep(self, operation_text(value, texts)));
}

static snippet emit_computed(emitter *self, node *value, const coordinates *at)
{
    if (value->kind == NODE_CONSTANT)
        return (snippet){emit_literal(self, value, true), 0};
    emitter_note_unit(self, value);
    if (value->kind == NODE_COORDINATE) {
        const snippet index = emit_index(self, at->at[value->axis]);
        return emit_variable(self, "i64", index.uses, index.text);
    }
    if (value->kind == NODE_VIEW || value->kind == NODE_RESHAPE)
        return emit_view(self, value, at);
    if (value->kind == NODE_PAD)
        return emit_pad(self, value, at);
    return emit_function(self, value, at);
}

snippet emit_element(emitter *self, node *value, const coordinates *at)
{
    if (node_count(value) == 0)
        return (snippet){emitter_text(self, "MR_ZERO_%s", mr_type_name(value->type)), 0};
    self->largest = MAX(self->largest, node_count(value));
    const index_sum *flat = index_flatten(self->indices, value->shape, at);
    const known_element *known = g_hash_table_lookup(self->known, &(traced_access){value, flat});
    if (known)
        return known->element;
    known = g_hash_table_lookup(self->known, &(traced_access){value, NULL});
    if (!known && !fusion_loads(self->fusion, self->group, value))
        return remember(self, value, flat, emit_computed(self, value, at));
    return remember(self, value, flat, known ? known->element : emit_load(self, value, flat));
}

void emit_members(emitter *self, const node *site, const index_sum *flat)
{
    for (member_walk each = {self->fusion, self->group, self->indices, site, flat};
         member_walk_next(&each);) {
        const snippet element = emit_element(self, each.value, &each.at);
        emit_store(self, each.value, index_flatten(self->indices, each.value->shape, &each.at),
                   element);
    }
}
