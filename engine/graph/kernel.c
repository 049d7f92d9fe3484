/* Describing one launch of a unit's own kernel. */
#include "engine/graph/rewrite.h"

#include <inttypes.h>

enum { MAX_WIDTH = 16 };

struct mr_kernel {
    mr_task task;
};

static void free_text(void *memory)
{
    g_string_free(*(GString **)memory, TRUE);
}

static GString *text_in(graph *owner)
{
    GString **text = graph_allocate(owner, sizeof(GString *), free_text);
    return *text = g_string_new(NULL);
}

static bool is_word(mr_unit *unit, const char *name)
{
    if (!*name || g_ascii_isdigit(*name) ||
        name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")])
        mr_fail(unit, "'%s' cannot be a name in a kernel", name);
    return !mr_failed(unit);
}

static bool usable(const mr_kernel *kernel, const char *name)
{
    return kernel && is_word(kernel->task.unit, name);
}

mr_kernel *mr_kernel_new(mr_unit *unit, const char *name, const char *source, int64_t groups,
                         int threads)
{
    if (!unit->lowering)
        mr_fail(unit, "a kernel can be made only while a device task is lowered");
    if (groups < 0 || groups > MR_MAX_ELEMENTS || threads < 1)
        mr_fail(unit, "a kernel cannot have %" PRId64 " groups of %d threads", groups, threads);
    if (!is_word(unit, name))
        return NULL;
    mr_task *task = task_new(unit, NODE_KERNEL);
    task->info->kernel = (kernel_info){
        .name = mr_format(unit, "%s", name),
        .source = mr_format(unit, "%s", source),
        .groups = groups,
        .threads = threads,
        .constants = text_in(unit->graph),
        .includes = text_in(unit->graph),
    };
    return (mr_kernel *)task;
}

mr_kernel *kernel_of_tiles(mr_unit *unit, const struct tile_kernel *tiles, int64_t groups,
                           int threads)
{
    mr_kernel *kernel = mr_kernel_new(unit, "tiles", "", groups, threads);
    if (kernel)
        kernel->task.info->kernel.tiles = tiles;
    return kernel;
}

void mr_kernel_define_text(mr_kernel *kernel, const char *name, const char *text)
{
    if (!usable(kernel, name))
        return;
    g_autoptr(GString) joined = g_string_new(text);
    g_string_replace(joined, "\n", " \\\n", 0);
    g_string_append_printf(kernel->task.info->kernel.constants, "#define %s %s\n\n", name,
                           joined->str);
}

void mr_kernel_vary(mr_kernel *kernel, const char *names)
{
    if (!kernel)
        return;
    kernel_info *info = &kernel->task.info->kernel;
    info->varying =
        mr_format(kernel->task.unit, "%s%s ", info->varying ? info->varying : " ", names);
}

bool kernel_varies(const kernel_info *kernel, const char *name)
{
    g_autofree char *word = g_strdup_printf(" %s ", name);
    return kernel->varying && strstr(kernel->varying, word);
}

void mr_kernel_define(mr_kernel *kernel, const char *name, int64_t number)
{
    if (!usable(kernel, name))
        return;
    kernel_info *info = &kernel->task.info->kernel;
    if (!kernel_varies(info, name)) {
        g_string_append_printf(
            info->constants, number < 0 ? "#define %s (%" PRId64 ")\n" : "#define %s %" PRId64 "\n",
            name, number);
        return;
    }
    info->arguments =
        task_grow(&kernel->task, info->arguments, info->argument_count, sizeof(kernel_argument));
    info->arguments[info->argument_count++] =
        (kernel_argument){mr_format(kernel->task.unit, "%s", name), number};
}

void mr_kernel_define_real(mr_kernel *kernel, const char *name, mr_type type, double number)
{
    float single = (float)number;
    const mr_array array = mr_type_real(type) == MR_F64 ? (mr_array){MR_F64, MR_SCALAR, &number}
                                                        : (mr_array){MR_F32, MR_SCALAR, &single};
    g_autofree char *text = literal_text(&array, 0);
    mr_kernel_define_text(kernel, name, text);
}

void mr_kernel_include(mr_kernel *kernel, const char *source)
{
    if (kernel)
        g_string_append_printf(kernel->task.info->kernel.includes, "%s\n", source);
}

void mr_kernel_failure(mr_kernel *kernel, const char *message)
{
    if (kernel)
        kernel->task.info->kernel.failure = mr_format(kernel->task.unit, "%s", message);
}

static kernel_binding *find_binding(const mr_kernel *kernel, const char *name)
{
    const kernel_info *info = &kernel->task.info->kernel;
    for (int place = 0; place < info->binding_count; place++) {
        if (strcmp(info->bindings[place].name, name) == 0)
            return &info->bindings[place];
    }
    return NULL;
}

/* Gives the result, if the binding has one. */
static node *add_binding(mr_kernel *kernel, const char *name, binding_kind kind, node *operand,
                         mr_type type, mr_shape shape)
{
    if (!usable(kernel, name))
        return NULL;
    mr_task *task = &kernel->task;
    kernel_info *info = &task->info->kernel;
    if (find_binding(kernel, name))
        mr_fail(task->unit, "its kernel has two arrays called '%s'", name);
    if (info->binding_count == KERNEL_MAX_BINDINGS && !info->tiles)
        mr_fail(task->unit, "a kernel has at most %d arrays", KERNEL_MAX_BINDINGS);
    const bool reads = kind == BIND_LOAD || kind == BIND_UPDATE;
    const int place = reads ? task_add_operand(task, operand) : -1;
    node *result = kind == BIND_LOAD ? NULL : task_add_result(task, type, shape);
    if (mr_failed(task->unit))
        return NULL;
    info->bindings = task_grow(task, info->bindings, info->binding_count, sizeof(kernel_binding));
    info->bindings[info->binding_count++] = (kernel_binding){
        kind, mr_format(task->unit, "%s", name), place, result ? result->port : -1, 1, 1};
    return result;
}

void mr_kernel_load(mr_kernel *kernel, const char *name, mr_value *value)
{
    add_binding(kernel, name, BIND_LOAD, value, MR_F32, MR_SCALAR);
}

/* A copy of the maps from `given` to `value` that starts from `stand_in`, and never gets memory. */
static node *map_again(graph *owner, node *value, const node *given, node *stand_in)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, value);
    g_autoptr(GPtrArray) order = graph_order(owner, roots);
    g_auto(rewrite) copying = rewrite_begin(owner, owner);
    for (guint place = 0; place < order->len; place++) {
        node *each = order->pdata[place];
        bool follows = false;
        for (int operand = 0; node_is_pure(each) && operand < each->operand_count; operand++)
            follows |= rewrite_find(&copying, each->operands[operand]) != each->operands[operand];
        if (follows)
            rewrite_copy(&copying, each)->is_never_stored = true;
        else
            copying.copies[each->id] = each == given ? stand_in : each;
    }
    return rewrite_find(&copying, value);
}

void mr_kernel_load_given(mr_kernel *kernel, const char *name, mr_value *value, mr_value *given)
{
    if (!usable(kernel, name) || !value || !given)
        return;
    mr_task *task = &kernel->task;
    node *stand_in = node_clone(task->unit->graph, &(node){.kind = NODE_FORMULA,
                                                           .type = given->type,
                                                           .shape = given->shape,
                                                           .unit = given->unit,
                                                           .formula = {""}});
    node_absorb_loops(stand_in, given);
    mr_kernel_load(kernel, name, map_again(task->unit->graph, value, given, stand_in));
    const int operand = task_add_operand(task, stand_in);
    if (operand > 0)
        find_binding(kernel, name)->given = operand;
}

mr_value *mr_kernel_store(mr_kernel *kernel, const char *name, mr_type type, mr_shape shape)
{
    return add_binding(kernel, name, BIND_STORE, NULL, type, shape);
}

mr_value *mr_kernel_update(mr_kernel *kernel, const char *name, mr_value *value)
{
    if (!kernel)
        return NULL;
    return add_binding(kernel, name, BIND_UPDATE, copy_new(kernel->task.unit, value, NULL),
                       mr_value_type(value), mr_value_shape(value));
}

mr_value *mr_kernel_take_over(mr_kernel *kernel, const char *name, mr_value *value)
{
    /* What is made outside a loop must serve each of its passes afresh, and a host task's result
     * may be the host program's own memory. */
    if (!kernel || !value || value->kind != NODE_RESULT || value->loop != kernel->task.node->loop ||
        value->operands[0]->kind == NODE_HOST)
        return mr_kernel_update(kernel, name, value);
    return add_binding(kernel, name, BIND_UPDATE, value, value->type, value->shape);
}

mr_value *mr_kernel_scratch(mr_kernel *kernel, const char *name, mr_type type, mr_shape shape)
{
    return add_binding(kernel, name, BIND_SCRATCH, NULL, type, shape);
}

static kernel_binding *existing_binding(mr_kernel *kernel, const char *name)
{
    kernel_binding *binding = usable(kernel, name) ? find_binding(kernel, name) : NULL;
    if (kernel && !binding)
        mr_fail(kernel->task.unit, "its kernel has no array called '%s'", name);
    return binding;
}

void mr_kernel_widen(mr_kernel *kernel, const char *name, int width)
{
    kernel_binding *binding = existing_binding(kernel, name);
    if (!binding)
        return;
    if (width < 1 || width > MAX_WIDTH || width & (width - 1))
        mr_fail(kernel->task.unit, "a width is a power of two up to %d, not %d", MAX_WIDTH, width);
    binding->width = width;
}

void mr_kernel_rereads(mr_kernel *kernel, const char *name, double times)
{
    kernel_binding *binding = existing_binding(kernel, name);
    if (binding)
        binding->rereads = times;
}

void mr_kernel_may_merge(mr_kernel *kernel, int64_t shared_bytes)
{
    if (!kernel)
        return;
    kernel->task.info->kernel.may_merge = shared_bytes >= 0;
    kernel->task.info->kernel.shared_bytes = shared_bytes;
}

void mr_kernel_address(mr_kernel *kernel, const char *name)
{
    kernel_binding *binding = existing_binding(kernel, name);
    if (binding)
        binding->wants_address = true;
}
