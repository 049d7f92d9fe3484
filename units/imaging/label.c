/* The label unit: connected components, by union-find over runs of pixels. */
#include "units/imaging/scan.h"

#include "kernels/label_join.h"
#include "kernels/label_pack.h"
#include "kernels/label_paint.h"
#include "kernels/label_roots.h"
#include "kernels/label_runs.h"

/* Runs are numbered in 32 bits. */
enum { WORD_PIXELS = 32, WORD_RUNS = 16, MOST_WORDS = 1 << 28 };

typedef struct {
    mr_unit *unit;
    const mr_target *target;
    mr_shape shape; /* without axes of one element */
    int64_t rows, columns, word_count;
    mr_value *words, *parents;
} forest;

static forest forest_for(mr_unit *unit, mr_shape shape)
{
    forest self = {unit};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.extent[axis] != 1)
            self.shape.extent[self.shape.rank++] = shape.extent[axis];
    if (self.shape.rank == 0)
        self.shape = MR_SHAPE(1);
    self.rows = mr_shape_span(self.shape, 0, self.shape.rank - 1);
    self.columns = self.shape.extent[self.shape.rank - 1];
    self.word_count = self.rows * divide_up(self.columns, WORD_PIXELS);
    return self;
}

static mr_kernel *stage(const forest *self, const char *name, const char *source, int per_word)
{
    mr_kernel *kernel =
        kernel_for_each(self->unit, self->target, name, source, self->word_count * per_word);
    mr_kernel_define(kernel, "COLUMNS", self->columns);
    mr_kernel_define(kernel, "WORDS", self->word_count);
    mr_kernel_include(kernel, label_runs_source);
    if (self->words)
        mr_kernel_load(kernel, "words", self->words);
    return kernel;
}

static void pack(forest *self, mr_value *in)
{
    mr_kernel *kernel = stage(self, "label_pack", label_pack_source, 1);
    mr_kernel_load(kernel, "in", mr_reshape(self->unit, in, MR_SHAPE(self->rows, self->columns)));
    mr_kernel_widen(kernel, "in", 16);
    self->words = mr_kernel_store(kernel, "words", MR_U32, MR_SHAPE(self->word_count));
    self->parents =
        mr_kernel_scratch(kernel, "parents", MR_U32, MR_SHAPE(WORD_RUNS * self->word_count));
}

static void join(forest *self)
{
    mr_kernel *kernel = stage(self, "label_join", label_join_source, 1);
    mr_kernel_define(kernel, "LEADING_AXES", self->shape.rank);
    mr_kernel_define_text(kernel, "LEADING_EXTENTS",
                          leading_text(self->unit, self->shape, self->shape.rank - 1));
    self->parents = mr_kernel_take_over(kernel, "parents", self->parents);
}

static mr_value *find_roots(forest *self)
{
    mr_kernel *kernel = stage(self, "label_roots", label_roots_source, 1);
    self->parents = mr_kernel_take_over(kernel, "parents", self->parents);
    return mr_kernel_store(kernel, "roots", MR_U16, MR_SHAPE(self->word_count));
}

static mr_value *paint(const forest *self, mr_value *roots, mr_value *ends)
{
    const int pixels = self->target->is_cpu ? 16 : 4;
    mr_kernel *kernel = stage(self, "label_paint", label_paint_source, WORD_PIXELS / pixels);
    mr_kernel_define(kernel, "PIXELS", pixels);
    mr_kernel_load(kernel, "parents", self->parents);
    mr_kernel_load(kernel, "roots", roots);
    mr_kernel_load(kernel, "ends", ends);
    mr_value *labels = mr_kernel_store(kernel, "out", MR_I32, MR_SHAPE(self->rows, self->columns));
    mr_kernel_widen(kernel, "out", pixels);
    return labels;
}

static void lower(mr_unit *unit, const mr_lowering *job)
{
    forest self = forest_for(unit, job->shapes[0]);
    self.target = job->target;
    if (self.word_count == 0) {
        job->outputs[0] = zeros(unit, MR_I32, job->shapes[0]);
        job->outputs[1] = zeros(unit, MR_I64, MR_SCALAR);
        return;
    }
    pack(&self, job->inputs[0]);
    join(&self);
    mr_value *roots = find_roots(&self);
    mr_value *ends = running_sum(
        unit, mr_formula(unit, MR_U32, "return mr_popcount(a);", NULL, MR_VALUES(roots)), 0);
    if (self.word_count * WORD_RUNS > INT32_MAX)
        ends = mr_checked(unit, ends, MR_EXPR(unit, "a <= 2147483647", ends),
                          "there are more objects than i32 labels");
    job->outputs[0] = paint(&self, roots, ends);
    job->outputs[1] = mr_cast(unit, mr_slice(unit, ends, 0, self.word_count - 1, 1, 1), MR_I64);
}

static void define(mr_unit *unit)
{
    mr_value *in = MR_EXPR(unit, "a != 0", mr_input(unit, "in"));
    const mr_shape shape = mr_value_shape(in);
    if (forest_for(unit, shape).word_count > MOST_WORDS)
        mr_fail_at(unit, "in",
                   "%s is too large to label: the limit is 2^33 elements, with each row rounded up "
                   "to a multiple of 32",
                   mr_shape_text(shape).text);
    mr_task *task = mr_device_task(unit, lower, NULL);
    mr_task_input(task, in);
    mr_output(unit, "labels", mr_task_output(task, MR_I32, shape));
    mr_output(unit, "count", mr_task_output(task, MR_I64, MR_SCALAR));
}

const mr_unit_type label_unit = {
    .name = "label",
    .help =
        "Numbers the connected objects. As scipy.ndimage.label: elements are connected if they "
        "are neighbours along one axis, not if they touch at a corner. The whole array must fit "
        "the device, and may have up to 2^33 elements.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "An array of any rank. Elements that are not zero belong to objects."},
            {"labels", MR_OUTPUT,
             "`i32`: 0 for the background, and the objects from 1 in the order of their first "
             "elements."},
            {"count", MR_OUTPUT, "The number of objects, as an `i64` scalar."},
            {0},
        },
    .define = define,
};
