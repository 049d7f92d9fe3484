/* The load and store functions of a unit's own kernel. */
#include "engine/dialect/outline.h"
#include "engine/dialect/scope.h"
#include "engine/plan/code/code.h"
#include "engine/plan/common/operations.h"

/* One generated function: load_NAME, store_NAME, or their wide forms. */
typedef struct {
    const char *name;
    coordinates at;
    GString *parameters;
} accessor;

static accessor accessor_begin(emitter *out, const char *name, const node *value, int width)
{
    accessor self = {.name = name, .parameters = g_string_new(NULL)};
    emitter_begin(out, 1, width);
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const char *index = emitter_text(out, "i%c", 'a' + axis);
        const unsigned along = axis == value->shape.rank - 1 ? EMIT_LANE : 0;
        self.at.at[axis] = emitter_parameter(out, index, value->shape.extent[axis], along, true);
        g_string_append_printf(self.parameters, ", mr_index %s", index);
    }
    return self;
}

static void accessor_end(emitter *out, kernel_code *code, accessor *self, const char *result)
{
    emitter_end(out, emitter_text(out, "%s mr_%s(MR_BUFFERS%s)", result, self->name,
                                  self->parameters->str));
    g_string_append_printf(code->text,
                           self->parameters->len
                               ? "#define %1$s(...) mr_%1$s(MR_PASS, __VA_ARGS__)\n"
                               : "#define %1$s() mr_%1$s(MR_PASS)\n",
                           self->name);
    g_string_free(self->parameters, TRUE);
}

static void write_load(emitter *out, kernel_code *code, const kernel_binding *binding, bool wide)
{
    node *value = out->group->root->operands[binding->operand];
    const char *type = mr_type_name(register_type(value->type));
    const char *name = emitter_text(out, "load_%s%s", binding->name, wide ? "_wide" : "");
    accessor self = accessor_begin(out, name, value, wide ? binding->width : 1);
    if (binding->given) {
        node *given = out->group->root->operands[binding->given];
        g_string_append_printf(self.parameters, wide ? ", const %s *given" : ", %s given",
                               mr_type_name(register_type(given->type)));
        emitter_give(out, given, wide ? "given[lane]" : "given", wide ? EMIT_LANE : 0);
        emitter_note_unit(out, given);
    }
    const snippet element = emit_element(out, value, &self.at);
    if (wide) {
        emit_statement(out, EMIT_LANE, emitter_text(out, "elements[lane] = %s;", element.text));
        g_string_prepend(self.parameters, emitter_text(out, ", %s *elements", type));
    } else {
        emit_statement(out, 0, emitter_text(out, "return %s;", element.text));
    }
    accessor_end(out, code, &self, wide ? "void" : type);
}

static void write_address(emitter *out, kernel_code *code, const kernel_binding *binding)
{
    node *value = out->group->root->operands[binding->operand];
    accessor self =
        accessor_begin(out, emitter_text(out, "address_%s", binding->name), value, binding->width);
    const char *address = emit_address(out, value, self.at);
    code_define(code, emitter_text(out, "%s_has_address", binding->name), address != NULL);
    emit_statement(out, 0,
                   emitter_text(out, "const int lane = 0; return %s;", address ? address : "0"));
    accessor_end(out, code, &self, "MR_GLOBAL const void *");
}

static void write_store(emitter *out, kernel_code *code, const kernel_binding *binding, bool wide)
{
    node *value = out->group->root->results[binding->port];
    const char *type = mr_type_name(register_type(value->type));
    const char *name = emitter_text(out, "store_%s%s", binding->name, wide ? "_wide" : "");
    accessor self = accessor_begin(out, name, value, wide ? binding->width : 1);
    g_string_append_printf(self.parameters, wide ? ", const %s *elements" : ", %s element", type);
    const unsigned uses = out->lanes > 1 ? EMIT_LANE : 0;
    g_autofree char *rounded = rounded_text(value->type, !wide  ? "element"
                                                         : uses ? "elements[lane]"
                                                                : "elements[0]");
    const snippet element = emit_variable(out, type, uses, rounded);
    const index_sum *flat = index_flatten(out->indices, value->shape, &self.at);
    emitter_give(out, value, element.text, uses);
    if (out->fusion->needed[value->id])
        emit_store(out, value, flat, element);
    emit_members(out, value, flat);
    accessor_end(out, code, &self, "void");
}

/* The wide function of a width of 1, unless another array has taken its name. */
static void write_narrow(emitter *out, kernel_code *code, const kernel_binding *binding, int rank)
{
    const kernel_info *kernel = &out->group->root->task->kernel;
    const char *wide = emitter_text(out, "%s_wide", binding->name);
    for (int place = 0; place < kernel->binding_count; place++)
        if (kernel->bindings[place].kind == binding->kind &&
            g_str_equal(kernel->bindings[place].name, wide))
            return;
    g_autoptr(GString) indices = g_string_new(NULL);
    for (int axis = 0; axis < rank; axis++)
        g_string_append_printf(indices, "i%d, ", axis);
    if (binding->kind == BIND_LOAD)
        g_string_append_printf(code->text,
                               "#define load_%s(to, ...) ((to)[0] = load_%s(__VA_ARGS__))\n", wide,
                               binding->name);
    else
        g_string_append_printf(code->text,
                               "#define store_%1$s(...) mr_store_%1$s(__VA_ARGS__)\n"
                               "#define mr_store_%1$s(%3$sfrom) store_%2$s(%3$s(from)[0])\n",
                               wide, binding->name, indices->str);
}

static void write_extents(emitter *out, kernel_code *code, const char *array, mr_shape shape)
{
    const kernel_info *kernel = &out->group->root->task->kernel;
    for (int axis = 0; axis < shape.rank; axis++) {
        const char *name = emitter_text(out, "%s_extent%d", array, axis);
        if (kernel_varies(kernel, name))
            code_pass_divisor(out, code, name, shape.extent[axis]);
        else if (kernel->varying &&
                 (axis == 0 || kernel_varies(kernel, emitter_text(out, "extent%d", axis))))
            code_pass(out, code, name, shape.extent[axis]);
        else
            code_define(code, name, shape.extent[axis]);
    }
}

static void write_binding(emitter *out, kernel_code *code, const kernel_binding *binding)
{
    const node *kernel = out->group->root;
    const bool is_load = binding->kind == BIND_LOAD;
    node *value = is_load ? kernel->operands[binding->operand] : kernel->results[binding->port];
    out->largest = MAX(out->largest, node_count(value));
    g_string_append_printf(code->text, "typedef %s %s_type;\n",
                           mr_type_name(register_type(value->type)), binding->name);
    if (!kernel->task->kernel.tiles)
        write_extents(out, code, binding->name, value->shape);
    if (!is_load && binding->kind != BIND_STORE) {
        g_string_append_printf(code->text, "#define %s %s\n", binding->name,
                               emitter_buffer(out, value, true));
        return;
    }
    for (int wide = 0; wide <= (binding->width > 1); wide++)
        (is_load ? write_load : write_store)(out, code, binding, wide);
    if (is_load && binding->wants_address)
        write_address(out, code, binding);
    if (binding->width == 1)
        write_narrow(out, code, binding, value->shape.rank);
}

void code_bindings(emitter *out, kernel_code *code)
{
    const kernel_info *kernel = &out->group->root->task->kernel;
    code->name = kernel->name;
    code->groups = kernel->groups;
    code->threads = kernel->threads;
    out->uses_quick_forms = true;
    out->varies = kernel->tiles || kernel->varying;
    /* A GPU's tiles have no registers to spare for addresses that could be offsets. */
    out->has_fixed_strides = kernel->tiles && hardware_of(out->fusion->target)->keeps_registers;
    for (int place = 0; place < kernel->argument_count; place++)
        code_pass_divisor(out, code, kernel->arguments[place].name,
                          kernel->arguments[place].number);
    code->may_merge = kernel->may_merge;
    code->shared_bytes = kernel->shared_bytes;
    for (int place = 0; place < kernel->binding_count; place++) {
        if (kernel->bindings[place].kind == BIND_LOAD)
            write_binding(out, code, &kernel->bindings[place]);
    }
    emitter_note_unit(out, out->group->root);
    for (int place = 0; place < kernel->binding_count; place++) {
        if (kernel->bindings[place].kind != BIND_LOAD)
            write_binding(out, code, &kernel->bindings[place]);
    }
    if (kernel->failure)
        g_string_append_printf(code->text, "#define fail_run() do { %s } while (0)\n",
                               emit_check_text(out, out->group->root, "0"));
}

void code_template(emitter *out, kernel_code *code)
{
    const kernel_info *kernel = &out->group->root->task->kernel;
    code_bindings(out, code);
    const char *source = emitter_text(out, "%s%s#line 1 \"%s\"\n%s\n", kernel->constants->str,
                                      kernel->includes->str, kernel->name, kernel->source);
    code->groups_per_unit = macro_number(source, "MR_RESIDENT_GROUPS");
    if (unit_instance_runs_code(out->group->root->unit))
        scope_print(code->text, "own", source);
    else
        g_string_append(code->text, source);
}
