/* The kernel unit: device code in the workflow, with no build step. */
#include "user_code.h"

#include <glib.h>

enum { THREAD_PER_ELEMENT, GROUP_PER_ELEMENT, GROUP_PER_ROW };

/* What lowering needs from the inputs' attributes, which only `define` may read. */
typedef struct {
    const char *source, *helpers, *derivative;
    mr_type type;
    bool is_double; /* its literals are */
    int input_count, constant_count;
    const char **input_names, **constant_names;
    const mr_array **constants;
} recipe;

static const char **names_of(mr_unit *unit, const char *attribute)
{
    const int count = mr_count(unit, attribute);
    const char **names = mr_allocate(unit, (size_t)(count + 1) * sizeof *names, NULL);
    for (int place = 0; place < count; place++) {
        names[place] = mr_name_at(unit, attribute, place);
        if (!g_regex_match_simple("^[A-Za-z_]\\w*\\z", names[place], G_REGEX_RAW, 0) ||
            g_str_equal(names[place], "out"))
            mr_fail_at(unit, attribute, "'%s' cannot be a name here: use a C name other than 'out'",
                       names[place]);
    }
    return names;
}

static mr_type result_type(mr_unit *unit)
{
    if (mr_has(unit, "dtype"))
        return mr_dtype(unit, "dtype");
    return mr_count(unit, "in") ? mr_float_type(mr_input_at(unit, "in", 0)) : MR_F32;
}

static mr_shape result_shape(mr_unit *unit)
{
    if (mr_has(unit, "shape"))
        return mr_shape_of(unit, "shape");
    if (mr_count(unit, "in") == 0)
        mr_fail(unit, "a kernel without inputs needs a 'shape'");
    return mr_failed(unit) ? MR_SCALAR : mr_value_shape(mr_input_at(unit, "in", 0));
}

/* An input or a constant. A literal keeps its digits if the result or an input has room for them.
 * Otherwise it would make single-precision code compute in double. */
static mr_value *value_at(mr_unit *unit, const recipe *self, const char *attribute, int place)
{
    mr_value *value = mr_input_at(unit, attribute, place);
    if (mr_value_type(value) != MR_F32 || !mr_value_known(value))
        return value;
    const bool is_literal = mr_value_known(value)->type == MR_F64;
    return mr_cast(unit, value, self->is_double && is_literal ? MR_F64 : MR_F32);
}

static bool has_doubles(mr_unit *unit, mr_type result)
{
    bool found = mr_type_real(result) == MR_F64;
    for (int place = 0; place < mr_count(unit, "in"); place++) {
        const mr_value *value = mr_input_at(unit, "in", place);
        found |= mr_type_real(mr_value_known(value) ? mr_value_type(value)
                                                    : mr_float_type(value)) == MR_F64;
    }
    return found;
}

/* ---- The element-wise form */

static const char *gradient_name(mr_unit *unit, const char *prefix, const char *input)
{
    return mr_format(unit, "%sd_%s", prefix, input);
}

/* The derivative's code runs once for each input, and the compiler drops what that does not need.
 */
static void derive_formula(mr_unit *unit, const mr_backward *job)
{
    const recipe *self = job->data;
    const int count = self->input_count;
    g_autofree const char **names = g_new(const char *, count + 1);
    g_autofree mr_value **values = g_new(mr_value *, count + 1);
    g_autoptr(GString) variables = g_string_new(NULL);
    for (int place = 0; place < count; place++) {
        names[place] = self->input_names[place];
        values[place] = job->inputs[place];
        g_string_append_printf(variables, "%s d_%s; ", mr_type_name(mr_type_inexact(self->type)),
                               names[place]);
    }
    names[count] = "out";
    values[count] = job->output;
    for (int place = 0; place < count; place++) {
        const char *own = gradient_name(unit, "", names[place]);
        if (!user_code_has_word(self->derivative, own))
            continue;
        const char *body =
            mr_format(unit, "%s{\n%s\n}\nreturn %s;", variables->str, self->derivative, own);
        mr_value *slope =
            mr_named_formula(unit, self->type, body, self->helpers, names, count + 1, values);
        job->gradients[place] = MR_EXPR(unit, "a * conj(b)", job->seed, slope);
    }
}

static mr_value *define_formula(mr_unit *unit, const recipe *self)
{
    static const char *const launch_only[] = {"shape", "constants", "groups", "follow", "whole"};
    for (size_t i = 0; i < G_N_ELEMENTS(launch_only); i++)
        if (mr_has(unit, launch_only[i]))
            mr_fail_at(unit, launch_only[i], "'%s' goes with 'code' or 'file', not with 'formula'",
                       launch_only[i]);
    if (self->input_count == 0)
        mr_fail(unit, "a formula needs at least one input under 'in'");

    mr_value **values = mr_allocate(unit, (size_t)self->input_count * sizeof *values, NULL);
    for (int place = 0; place < self->input_count; place++)
        values[place] = value_at(unit, self, "in", place);
    mr_value *out = mr_named_formula(unit, self->type, user_code_in(unit, "formula"), self->helpers,
                                     self->input_names, self->input_count, values);
    return self->derivative
               ? mr_derive(unit, out, derive_formula, (void *)self, self->input_count, values)
               : out;
}

/* ---- A whole kernel */

static int64_t count_groups(mr_unit *unit, mr_shape shape, int threads)
{
    if (mr_has(unit, "groups"))
        return mr_integer(unit, "groups");
    switch (mr_choice(unit, "launch")) {
    case GROUP_PER_ELEMENT: return mr_shape_count(shape);
    case GROUP_PER_ROW: return mr_shape_span(shape, 0, MAX(shape.rank - 1, 0));
    default: return (mr_shape_count(shape) + threads - 1) / threads;
    }
}

static void define_constant(mr_unit *unit, mr_kernel *kernel, const char *name,
                            const mr_array *constant)
{
    if (constant->type == MR_I64)
        mr_kernel_define(kernel, name, *(const int64_t *)constant->data);
    else if (constant->type == MR_U64)
        mr_kernel_define_text(kernel, name,
                              mr_format(unit, "%sUL", mr_array_text(constant, 0).text));
    else if (mr_type_is_integer(constant->type))
        mr_kernel_define(kernel, name, (int64_t)mr_array_real(constant, 0));
    else
        mr_kernel_define_real(kernel, name, constant->type, mr_array_real(constant, 0));
}

/* A launch for a result of `shape`, with its constants, its helpers and the unit's inputs. */
static mr_kernel *launch(mr_unit *unit, const mr_lowering *job, const char *source, mr_shape shape)
{
    const recipe *self = job->data;
    const int most = job->target->max_threads;
    const int threads = mr_has(unit, "threads") ? (int)mr_integer(unit, "threads") : MIN(most, 256);
    if (threads > most)
        mr_fail_at(unit, "threads", "this device has at most %d threads in a group", most);
    mr_kernel *kernel =
        mr_kernel_new(unit, "custom", source, count_groups(unit, shape, threads), threads);
    for (int place = 0; place < self->constant_count; place++)
        define_constant(unit, kernel, self->constant_names[place], self->constants[place]);
    if (self->helpers)
        mr_kernel_include(kernel, self->helpers);
    for (int place = 0; place < self->input_count; place++)
        mr_kernel_load(kernel, self->input_names[place], job->inputs[place]);
    return kernel;
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    const recipe *self = job->data;
    job->outputs[0] = mr_kernel_store(launch(unit, job, self->source, job->shapes[0]), "out",
                                      self->type, job->shapes[0]);
}

static bool has_gradient(mr_unit *unit, const recipe *self, int input)
{
    return user_code_has_word(self->derivative,
                              gradient_name(unit, "store_", self->input_names[input]));
}

static void lower_derivative(mr_unit *unit, const mr_lowering *job)
{
    const recipe *self = job->data;
    mr_kernel *kernel = launch(unit, job, self->derivative, job->shapes[0]);
    mr_kernel_load(kernel, "seed", job->inputs[self->input_count]);
    for (int place = 0, port = 0; place < self->input_count; place++) {
        if (!has_gradient(unit, self, place))
            continue;
        job->outputs[port] =
            mr_kernel_store(kernel, gradient_name(unit, "", self->input_names[place]),
                            mr_float_type(job->inputs[place]), job->shapes[port]);
        port++;
    }
}

static void derive_launch(mr_unit *unit, const mr_backward *job)
{
    const recipe *self = job->data;
    mr_task *task = mr_device_task(unit, lower_derivative, job->data);
    for (int place = 0; place < self->input_count; place++)
        mr_task_input(task, job->inputs[place]);
    mr_task_input(task, job->seed);
    for (int place = 0; place < self->input_count; place++)
        if (has_gradient(unit, self, place))
            job->gradients[place] = mr_task_output(task, mr_float_type(job->inputs[place]),
                                                   mr_value_shape(job->inputs[place]));
}

static void read_constants(mr_unit *unit, recipe *self)
{
    self->constant_count = mr_count(unit, "constants");
    self->constant_names = names_of(unit, "constants");
    self->constants = mr_allocate(unit, (size_t)self->constant_count * sizeof(void *), NULL);
    for (int place = 0; place < self->constant_count; place++) {
        mr_value *value = value_at(unit, self, "constants", place);
        const mr_array *known = self->constants[place] = mr_value_known(value);
        if (!known || known->shape.rank > 0 || mr_type_is_complex(known->type))
            mr_fail_at(unit, "constants",
                       "'%s' is not one real number that is known when the workflow loads: put it "
                       "under 'in'",
                       self->constant_names[place]);
    }
}

static bool is_kept_whole(mr_unit *unit, const char *name)
{
    for (int place = 0; place < mr_count(unit, "whole"); place++)
        if (g_str_equal(mr_text_at(unit, "whole", place), name))
            return true;
    return false;
}

static void follow_axis(mr_unit *unit, const recipe *self, mr_task *task, mr_shape out, int place)
{
    const int axis = mr_axis_at(unit, "follow", place, out.rank);
    const int64_t halo = mr_integer_at(unit, "halo", mr_count(unit, "halo") > 1 ? place : 0);
    for (int input = 0; input < self->input_count && !mr_failed(unit); input++) {
        const mr_shape in = mr_value_shape(mr_input_at(unit, "in", input));
        const int own = axis - MAX(out.rank - in.rank, 0);
        if (own < 0 || is_kept_whole(unit, self->input_names[input]))
            continue;
        if (in.extent[own] != out.extent[axis] && in.extent[own] != 1)
            mr_fail_at(unit, "follow",
                       "axis %d of the result %s cannot follow '%s', which is %s: "
                       "list it under 'whole'",
                       axis, mr_shape_text(out).text, self->input_names[input],
                       mr_shape_text(in).text);
        mr_task_follow(task, input, own, axis, halo);
    }
}

static void check_axes(mr_unit *unit, const recipe *self)
{
    const int followed = mr_count(unit, "follow");
    if (followed && mr_has(unit, "groups"))
        mr_fail_at(unit, "groups", "a fixed number of groups cannot follow chunks: use 'launch'");
    if (mr_count(unit, "halo") != 1 && mr_count(unit, "halo") != followed)
        mr_fail_at(unit, "halo", "'halo' needs one number, or one for each axis under 'follow'");
    for (int place = 0; place < mr_count(unit, "whole"); place++)
        if (!g_strv_contains(self->input_names, mr_text_at(unit, "whole", place)))
            mr_fail_at(unit, "whole", "there is no input '%s'", mr_text_at(unit, "whole", place));
}

static mr_value *define_launch(mr_unit *unit, recipe *self)
{
    const char *origin = mr_has(unit, "file") ? "file" : "code";
    self->source =
        mr_has(unit, "file") ? user_code_from_file(unit, origin) : user_code_in(unit, origin);
    if (!user_code_has_word(self->source, "MR_KERNEL") &&
        !(self->helpers && user_code_has_word(self->helpers, "MR_KERNEL")))
        mr_fail_at(unit, origin, "the code has no 'MR_KERNEL { ... }'");
    read_constants(unit, self);
    check_axes(unit, self);
    const mr_shape shape = result_shape(unit);
    mr_task *task = mr_device_task(unit, lower, self);
    g_autofree mr_value **inputs = g_new(mr_value *, self->input_count + 1);
    for (int place = 0; place < self->input_count; place++)
        mr_task_input(task, inputs[place] = value_at(unit, self, "in", place));
    for (int place = 0; place < mr_count(unit, "follow") && !mr_failed(unit); place++)
        follow_axis(unit, self, task, shape, place);
    mr_value *out = mr_task_output(task, self->type, shape);
    return self->derivative ? mr_derive(unit, out, derive_launch, self, self->input_count, inputs)
                            : out;
}

static void define_kernel(mr_unit *unit)
{
    if (mr_has(unit, "formula") + mr_has(unit, "code") + mr_has(unit, "file") != 1) {
        mr_fail(unit, "it needs exactly one of 'formula', 'code' and 'file'");
        return;
    }
    recipe *self = mr_allocate(unit, sizeof *self, NULL);
    *self = (recipe){
        .helpers = mr_has(unit, "helpers") ? user_code_in(unit, "helpers") : NULL,
        .derivative = mr_has(unit, "derivative") ? user_code_in(unit, "derivative") : NULL,
        .type = result_type(unit),
        .is_double = has_doubles(unit, result_type(unit)),
        .input_count = mr_count(unit, "in"),
        .input_names = names_of(unit, "in"),
    };
    mr_output(unit, "out",
              mr_has(unit, "formula") ? define_formula(unit, self) : define_launch(unit, self));
}

const mr_unit_type kernel_unit = {
    .name = "kernel",
    .help = "Device code of your own, in the kernel dialect. Give one of `formula`, `code` and "
            "`file`. `#include \"name\"` reads a file beside the code, once, up to 4 MiB in all. "
            "The code runs unchecked, with your rights.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_NAMED_INPUTS, "Names for the code, and the data that they stand for.",
             .optional = true},
            {"formula", MR_CODE,
             "Statements that see one element of each input by its name, and `return` one of the "
             "result. The inputs broadcast, and the formula fuses with its neighbours.",
             .optional = true},
            {"code", MR_CODE,
             "Source with one `MR_KERNEL { ... }`, which reads `load_NAME(i, j ...)` and calls "
             "`store_out(i, j ..., element)` once for each element.",
             .optional = true},
            {"file", MR_CODE_PATH, "A file that holds the `code`.", .optional = true},
            {"helpers", MR_CODE, "Functions and includes that go before the rest.",
             .optional = true},
            {"dtype", MR_DTYPE, "The result's type. If left out, the first input's float type.",
             .optional = true},
            {"shape", MR_INTEGERS, "The result's shape. If left out, the first input's.",
             .optional = true, .range = "0.."},
            {"constants", MR_NAMED_INPUTS, "Macros, and the numbers that they stand for.",
             .optional = true},
            {"launch", MR_CHOICE,
             "What is started for the result. Rows lie along its last axis. With a thread for each "
             "element, the last group may have threads to spare.",
             .fallback = "thread_per_element",
             .choices = "thread_per_element group_per_element group_per_row"},
            {"threads", MR_INTEGER, "Threads in a group. If left out, 256 or the device's most.",
             .optional = true, .range = "1..65536"},
            {"groups", MR_INTEGER, "A number of groups, in place of `launch`.", .optional = true,
             .range = "1..2147483647"},
            {"follow", MR_INTEGERS,
             "Axes of the result along which the work may be cut into chunks. Each follows the "
             "same axis of every input; an input with fewer axes lines up at the end. The code "
             "then sees a chunk's extents and indices.",
             .optional = true},
            {"halo", MR_INTEGERS, "How far the code looks to either side along those axes.",
             .fallback = "0", .range = "0.."},
            {"whole", MR_TEXTS, "Inputs that are never cut, such as tables.", .optional = true},
            {"derivative", MR_CODE,
             "For `grad`. With a `formula`: statements that also see `out`, and set `d_NAME` to "
             "its "
             "derivative by each input NAME. Else a second kernel, which also reads `load_seed`, "
             "the "
             "gradient by the result, and calls `store_d_NAME` with the gradient by an input. It "
             "is "
             "launched as for the first of those.",
             .optional = true},
            {"out", MR_OUTPUT, "The result."},
            {NULL},
        },
    .define = define_kernel,
    .runs_code = true,
};
