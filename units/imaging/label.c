/* The label unit: connected components, by union-find over runs of pixels. */
#include "units/imaging/label.h"

#include "kernels/label_forest.h"
#include "kernels/label_join.h"
#include "kernels/label_pack.h"
#include "kernels/label_paint.h"
#include "kernels/label_roots.h"
#include "kernels/label_runs.h"

#include <math.h>

/* Runs are numbered in 32 bits. */
enum { WORD_PIXELS = 32, WORD_RUNS = 16, MOST_WORDS = 1 << 28 };

typedef struct {
    mr_unit *unit;
    const mr_target *target;
    mr_shape shape; /* of a frame, without axes of one element */
    int64_t frames, rows, columns, word_count;
    mr_value *words, *parents;
} forest;

static forest forest_for(mr_unit *unit, mr_shape shape, int leading)
{
    forest self = {unit, .frames = mr_shape_span(shape, 0, leading)};
    for (int axis = leading; axis < shape.rank; axis++)
        if (shape.extent[axis] != 1)
            self.shape.extent[self.shape.rank++] = shape.extent[axis];
    if (self.shape.rank == 0)
        self.shape = MR_SHAPE(1);
    self.rows = self.frames * mr_shape_span(self.shape, 0, self.shape.rank - 1);
    self.columns = self.shape.extent[self.shape.rank - 1];
    self.word_count = self.rows * divide_up(self.columns, WORD_PIXELS);
    return self;
}

static bool is_within_limit(const forest *self)
{
    if (self->word_count > MOST_WORDS)
        mr_fail_at(self->unit, "in",
                   "%s is too large to label%s: the limit is 2^33 elements, with each row rounded "
                   "up to a multiple of 32",
                   mr_shape_text(self->shape).text,
                   self->frames > 1 ? " so many frames at once, so lower --memory" : "");
    return !mr_failed(self->unit);
}

static mr_kernel *stage(const forest *self, const char *name, const char *source, int per_word)
{
    mr_kernel *kernel =
        kernel_for_each(self->unit, self->target, name, source, self->word_count * per_word);
    mr_kernel_vary(kernel, "WORDS FIRST_EXTENT");
    mr_kernel_define(kernel, "COLUMNS", self->columns);
    mr_kernel_define(kernel, "WORDS", self->word_count);
    mr_kernel_include(kernel, label_runs_source);
    mr_kernel_include(kernel, label_forest_source);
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

static void join(forest *self, int connectivity)
{
    mr_kernel *kernel = stage(self, "label_join", label_join_source, 1);
    mr_kernel_define(kernel, "CONNECTIVITY", connectivity);
    mr_kernel_define(kernel, "ROWS_AROUND", (int64_t)pow(3, self->shape.rank - 1));
    mr_kernel_define(kernel, "LEADING_AXES", self->shape.rank);
    define_leading_extents(self->unit, kernel, self->shape, self->shape.rank - 1);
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
    const neighbourhood *near = job->data;
    forest self = forest_for(unit, job->shapes[0], near->leading);
    self.target = job->target;
    if (self.word_count == 0) {
        job->outputs[0] = zeros(unit, MR_I32, job->shapes[0]);
        job->outputs[1] = zeros(unit, MR_I64, job->shapes[1]);
        return;
    }
    if (!is_within_limit(&self))
        return;
    pack(&self, job->inputs[0]);
    join(&self, near->connectivity);
    mr_value *roots = find_roots(&self);
    const int64_t frame_words = self.word_count / self.frames;
    mr_value *counts = mr_formula(unit, MR_U32, "return mr_popcount(a);", NULL, MR_VALUES(roots));
    mr_value *ends =
        mr_scan(unit, MR_FOLD_SUM, 1, mr_reshape(unit, counts, MR_SHAPE(self.frames, frame_words)));
    if (frame_words * WORD_RUNS > INT32_MAX)
        ends = mr_checked(unit, ends, MR_EXPR(unit, "a <= 2147483647", ends),
                          "there are more objects than i32 labels");
    job->outputs[0] = paint(&self, roots, mr_reshape(unit, ends, MR_SHAPE(self.word_count)));
    job->outputs[1] = mr_cast(unit, mr_slice(unit, ends, 1, frame_words - 1, 1, 1), MR_I64);
}

labelling label_objects(mr_unit *unit, mr_value *mask, neighbourhood near)
{
    const mr_shape shape = mr_value_shape(mask);
    mr_shape frame = shape, stack = shape;
    stack.rank = near.leading;
    for (int axis = 0; axis < near.leading; axis++)
        frame.extent[axis] = 1;
    const forest one = forest_for(unit, frame, near.leading);
    if (!is_within_limit(&one))
        return (labelling){0};
    mr_task *task =
        frame_task(unit, near.leading, lower, kept(unit, &near, sizeof near), MR_VALUES(mask));
    mr_task_divide(task, label_in_blocks);
    mr_value *labels = mr_task_output(task, MR_I32, shape);
    return (labelling){labels, mr_task_output(task, MR_I64, stack)};
}

static void define(mr_unit *unit)
{
    mr_value *in = MR_EXPR(unit, "a != 0", mr_input(unit, "in"));
    const framing frames = framing_of(unit, in);
    const labelling found =
        label_objects(unit, to_frames(unit, &frames, in), neighbourhood_of(unit, &frames));
    mr_output(unit, "labels", from_frames(unit, &frames, found.labels));
    mr_output(unit, "count", found.count);
}

const mr_unit_type label_unit = {
    .name = "label",
    .help = "Numbers the connected objects. As scipy.ndimage.label. A frame may have up to 2^33 "
            "elements.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "An array of any rank. Elements that are not zero belong to objects."},
            {"connectivity", MR_INTEGER, CONNECTIVITY_HELP, .fallback = "1", .range = "1.."},
            FRAME_AXES_ATTRIBUTE,
            {"labels", MR_OUTPUT,
             "`i32`: 0 for the background, and each frame's objects from 1 in the order of their "
             "first elements."},
            {"count", MR_OUTPUT, "The number of objects in each frame, as `i64`."},
            {0},
        },
    .define = define,
};
