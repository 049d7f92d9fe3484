/* Writing units.
 *
 * A unit describes work and never submits it. Its table declares its attributes, and its `define`
 * function turns its inputs into its outputs by combining values:
 *
 *   element-wise  MR_EXPR, mr_formula       fused into whatever uses them
 *   views         mr_reshape, mr_view ...   move no data
 *   folds         mr_fold                   reductions, on the engine's own kernels
 *   scans         mr_scan, mr_filter        running folds and linear recurrences, likewise
 *   scatters      mr_scatter                folds by key, likewise
 *   device tasks  mr_device_task            kernels of the unit's own
 *   host tasks    mr_host_task              C functions on host arrays
 *
 * A value is an array that does not exist yet: a type, a shape, and how to compute it. Values and
 * all else that these functions return belong to the engine.
 *
 * Failure is sticky. After mr_fail(), or once a call has failed, the functions that make values
 * return NULL, and every function accepts that NULL. So a unit checks only where it would itself
 * go wrong.
 *
 * types.h has the conventions of the whole API. */
#ifndef MILLRACE_UNIT_H
#define MILLRACE_UNIT_H

#include <millrace/types.h>

typedef struct mr_unit mr_unit;
typedef struct mr_value mr_value;
typedef struct mr_task mr_task;
typedef struct mr_kernel mr_kernel;

/* ---- The table that declares a unit */

typedef enum {
    MR_INPUT = 0,        /* an expression: mr_input() */
    MR_INPUTS = 1,       /* a list of expressions: mr_count(), mr_input_at() */
    MR_NAMED_INPUTS = 2, /* a mapping of names to expressions: also mr_name_at() */
    MR_OUTPUT = 3,       /* mr_output(). The unit's bare name means its first output */
    MR_INTEGER = 4,      /* mr_integer() */
    MR_INTEGERS = 5,     /* one, or a list, in which lists may nest: mr_count(), mr_integer_at() */
    MR_REAL = 6,         /* mr_real() */
    MR_REALS = 7,        /* as MR_INTEGERS: mr_real_at() */
    MR_FLAG = 8,         /* true or false: mr_flag() */
    MR_TEXT = 9,         /* mr_text() */
    MR_TEXTS = 10,       /* one, or a list: mr_count(), mr_text_at() */
    MR_CHOICE = 11,      /* one of `choices`: mr_choice() gives its place, mr_text() its name */
    MR_DTYPE = 12,       /* an element type: mr_dtype() */
    MR_CODE = 13,        /* text in which `$` is no parameter: mr_text(), mr_position() */
    MR_CODE_PATH = 14,   /* a path relative to the workflow's file, resolved: mr_text() */
    MR_OUTPUT_PATH = 15, /* a path that the unit writes, which a sweep may rename: mr_text() */
    /* As MR_NAMED_INPUTS, but an item may be {text: ...}, which has no input and gives
     * mr_text_at(). One that is an empty parameter is left out. A call cannot set them. */
    MR_NAMED_VALUES = 16,
} mr_attribute_kind;

/* An input, an output or a setting of a unit. Only the first three fields are required. */
typedef struct {
    const char *name;
    mr_attribute_kind kind;
    const char *help;
    const char *fallback; /* the default, as YAML */
    bool optional;        /* may be left out though it has no fallback: see mr_has() */
    bool internal;        /* hidden from the reference and from dumps */
    /* Words parted by spaces. For MR_CHOICE, what may be chosen. For another kind, words that mean
     * the same as leaving it out, such as `axis: all`. */
    const char *choices;
    const char *range; /* inclusive, for numbers: "0..1", "1.." */
} mr_attribute;

/* A parameter of a unit's kernels that `millrace tune` searches, and mr_tuned() reads. */
typedef struct {
    const char *name;
    const char *help;
    const char *values; /* the integers to try, parted by spaces. mr_tuned() gives no other */
    int64_t gpu, cpu;   /* the defaults by kind of device, which the unit also gives mr_tuned() */
    bool picks_library; /* other values hand the work to a library, so they are tried last */
} mr_tunable;

/* How to time a unit. Every combination of the values must be safe to run. */
typedef struct {
    const mr_tunable *parameters; /* ends with an entry that has no name */
    const char *types;            /* the element types to tune, parted by spaces */
    /* A workflow with the output `result`, and its inputs' names, parted by spaces. Each gets a
     * square array of random numbers between -1 and 1, in the type being tuned. */
    const char *trial, *inputs;
    bool (*is_right)(const mr_array *inputs, const mr_array *result); /* checks every trial */
    double (*operations)(mr_type type, int64_t side); /* floating-point, of one trial */
    bool rates_devices; /* `millrace rate` runs it too. Ignored in a plugin */
} mr_tuning;

/* What a workflow names with `type:`. */
typedef struct {
    const char *name;
    const char *help;               /* the first sentence is the summary */
    const mr_attribute *attributes; /* ends with an entry that has no name */
    void (*define)(mr_unit *unit);  /* runs once for each use, when the workflow loads */
    bool runs_code;                 /* the workflow supplies code that this unit runs */
    const mr_tuning *tuning;        /* or NULL */
} mr_unit_type;

/* ---- Plugins */

enum { MR_PLUGIN_VERSION = 1 };

/* The sizes are those with which the plugin was built, so that the four tables above can grow. */
typedef struct {
    int version; /* says which fields follow */
    size_t type_size, attribute_size, tuning_size, tunable_size;
    const mr_unit_type *const *types; /* ends with NULL */
} mr_plugin;

#define MR_PLUGIN_OF(types)                                                                        \
    {                                                                                              \
        MR_PLUGIN_VERSION, sizeof(mr_unit_type), sizeof(mr_attribute), sizeof(mr_tuning),          \
            sizeof(mr_tunable), types                                                              \
    }

/* The one function that a plugin exports. */
MR_API const mr_plugin *mr_plugin_entry(void);

/* Defines it. Say MR_PLUGIN(&first_type, &second_type) once, outside any function. */
#define MR_PLUGIN(...)                                                                             \
    const mr_plugin *mr_plugin_entry(void)                                                         \
    {                                                                                              \
        static const mr_unit_type *const types[] = {__VA_ARGS__, NULL};                            \
        static const mr_plugin plugin = MR_PLUGIN_OF(types);                                       \
        return &plugin;                                                                            \
    }

/* ---- Attributes. They are checked against the table before `define` runs. All but the inputs
 * and outputs can be read in a task's functions too. */

/* The unit's name, with those of the loops and workflows around it: "relax/smoother". */
MR_API const char *mr_name(const mr_unit *unit);
/* In `define`: whether it is in a loop of several passes, with no `when` that may skip some. */
MR_API bool mr_repeats(const mr_unit *unit);
/* In `define`: whether it is in any loop. */
MR_API bool mr_in_loop(const mr_unit *unit);
/* Whether it has a value, from the workflow or from its fallback. */
MR_API bool mr_has(const mr_unit *unit, const char *attribute);
/* Whether it was written as a list, which tells [2] from 2. */
MR_API bool mr_is_list(const mr_unit *unit, const char *attribute);
/* The number of its items, which the _at functions take by their place. */
MR_API int mr_count(const mr_unit *unit, const char *attribute);
MR_API mr_value *mr_input(mr_unit *unit, const char *attribute); /* NULL if left out */
MR_API mr_value *mr_input_at(mr_unit *unit, const char *attribute, int place);
MR_API const char *mr_name_at(mr_unit *unit, const char *attribute, int place);
MR_API int64_t mr_integer(mr_unit *unit, const char *attribute);
MR_API int64_t mr_integer_at(mr_unit *unit, const char *attribute, int place);
MR_API double mr_real(mr_unit *unit, const char *attribute);
MR_API double mr_real_at(mr_unit *unit, const char *attribute, int place);
MR_API bool mr_flag(mr_unit *unit, const char *attribute);
MR_API const char *mr_text(mr_unit *unit, const char *attribute); /* NULL if left out */
MR_API const char *mr_text_at(mr_unit *unit, const char *attribute, int place);
MR_API int mr_choice(mr_unit *unit, const char *attribute);
MR_API mr_type mr_dtype(mr_unit *unit, const char *attribute);
/* The workflow file and the line on which an attribute's text starts. */
MR_API const char *mr_position(mr_unit *unit, const char *attribute, int *line);
/* An MR_INTEGERS attribute as a shape. Fails past MR_MAX_RANK, and checks no more. */
MR_API mr_shape mr_shape_of(mr_unit *unit, const char *attribute);
/* The number at `place` as an axis of `rank` axes, where -1 is the last. Fails and gives 0 if it
 * is out of range. */
MR_API int mr_axis_at(mr_unit *unit, const char *attribute, int place, int rank);

/* `define` calls this for each MR_OUTPUT of its table. */
MR_API void mr_output(mr_unit *unit, const char *output, mr_value *value);

/* ---- Messages and memory. The engine puts the position and the unit's name before a message. */

/* Only the first failure is reported. */
MR_API void mr_fail(mr_unit *unit, const char *format, ...) MR_PRINTF(2, 3);
/* The same, with the position of one attribute. */
MR_API void mr_fail_at(mr_unit *unit, const char *attribute, const char *format, ...)
    MR_PRINTF(3, 4);
MR_API bool mr_failed(const mr_unit *unit);
MR_API void mr_warn(mr_unit *unit, const char *format, ...) MR_PRINTF(2, 3);

/* Zeroed memory that lasts as long as the values do. `release`, if any, is called on it first. */
MR_API void *mr_allocate(mr_unit *unit, size_t bytes, void (*release)(void *memory));
/* As mr_allocate(), but all units of a workflow that ask with one key get one block. */
MR_API void *mr_shared(mr_unit *unit, const char *key, size_t bytes, void (*release)(void *memory));
/* As printf(), into text that lasts as long. */
MR_API const char *mr_format(mr_unit *unit, const char *format, ...) MR_PRINTF(2, 3);
/* Says that the f64 values which `define` makes from here on, but for its outputs, only add a
 * margin. A device without f64 then computes them in f32, with no warning and at any size. */
MR_API void mr_tolerate_f32(mr_unit *unit);

/* ---- Files. A claim fails the unit if a write would replace what another reads or writes. */

/* Claims a file that the unit reads. A snapshot is refused once the file has changed. */
MR_API void mr_depend_on_file(mr_unit *unit, const char *path);
/* Claims a file, each time before the unit writes it, and in `define` too if its name is known.
 * `part` is NULL for all of it, or else a name such as /entry/data: units share a file if neither's
 * part lies in the other's. Each MR_OUTPUT_PATH is claimed for a unit whose `define` does not call
 * this, if only with a `path` of NULL. */
MR_API bool mr_claim_output(mr_unit *unit, const char *path, const char *part);
/* Whether anything in the run has claimed a file so far. */
MR_API bool mr_is_claimed(const mr_unit *unit, const char *path);

/* What made the outputs, as JSON: {version, workflow, parameters: {name: text}, text}. It is whole
 * once the workflow has loaded. `text` is null for a workflow of over 64 KiB. */
MR_API char *mr_provenance(const mr_unit *unit);

/* ---- Work on the host's cores */

/* How many this process may use. */
MR_API int mr_core_count(void);
/* Calls `work` for items 0 to count - 1, begun in that order, on at most `threads` threads of the
 * library's pool, this one among them. `thread` numbers them from 0, for memory of their own. Once
 * a call gives false, no more begin and so does this. */
MR_API bool mr_parallel(int64_t count, int threads,
                        bool (*work)(int64_t item, int thread, void *data), void *data);

/* ---- Values */

MR_API mr_type mr_value_type(const mr_value *value);
MR_API mr_shape mr_value_shape(const mr_value *value);
/* The elements, if they are known when the workflow loads, or NULL. Literals come at their full
 * precision, so read them with mr_array_real(). */
MR_API const mr_array *mr_value_known(const mr_value *value);

/* What an axis means. Empty texts and a spacing of 0 stand for what is not known. */
typedef struct {
    char name[32], unit[24]; /* as "z" and "um" */
    double spacing;          /* from one element to the next */
} mr_axis;

/* In `define`. Meaning follows an axis through maps, views, folds, scans, windows and
 * mr_task_follow(), so only sources and units that hide their axes need give it, to a new value. */
MR_API void mr_name_axis(mr_unit *unit, mr_value *value, int axis, mr_axis given);
MR_API mr_axis mr_value_axis(mr_unit *unit, const mr_value *value, int axis);

/* Literals are f32 and i64, and keep their full precision when they meet an f64. */
MR_API mr_value *mr_literal(mr_unit *unit, double number);
MR_API mr_value *mr_literal_integer(mr_unit *unit, int64_t number);
MR_API mr_value *mr_constant(mr_unit *unit, const mr_array *array); /* copies the data */
/* Says that a literal follows from the data's length, as a mean's count does. Kernels then take it
 * as an argument, and serve other lengths too. mr_length() says so by itself. */
MR_API mr_value *mr_varying(mr_unit *unit, mr_value *value);
/* 0, 1, 2 ... as i64 along one axis of `shape`. Its other extents are 1, so it broadcasts. */
MR_API mr_value *mr_coordinate(mr_unit *unit, mr_shape shape, int axis);
/* To an integer type it rounds half to even and saturates, and NaN gives 0. */
MR_API mr_value *mr_cast(mr_unit *unit, mr_value *value, mr_type type);
/* The float or complex type that keeps a value's digits. For integers it is f64 if they come from
 * data of 32 or 64 bits, and f32 for smaller data, counts and indices. */
MR_API mr_type mr_float_type(const mr_value *value);
/* Says that integers are counts or indices, whatever they were made from. */
MR_API mr_value *mr_as_count(mr_unit *unit, mr_value *value);

/* An expression of the workflow language, in which a, b, c ... are the values that follow:
 * MR_EXPR(unit, "clip(a - b, 0, 1)", frames, dark). In `define`, it may call other units. */
MR_API mr_value *mr_expr(mr_unit *unit, const char *text, int count, mr_value *const *values);
#define MR_EXPR(unit, text, ...) mr_expr(unit, text, MR_VALUES(__VA_ARGS__))
/* Stands for the two arguments `count` and `values`. */
#define MR_VALUES(...) MR_COUNT_OF(mr_value *, __VA_ARGS__), MR_ARRAY_OF(mr_value *, __VA_ARGS__)

/* An element-wise function in the kernel dialect. `body` sees one element of each value, broadcast,
 * as a, b, c ..., and returns a `result`, which is `type`. `helpers` is NULL, or source that goes
 * before it, and whose names and macros no other code sees.
 * Use: mr_formula(unit, MR_F32, "return a * a;", NULL, MR_VALUES(x)). */
MR_API mr_value *mr_formula(mr_unit *unit, mr_type type, const char *body, const char *helpers,
                            int count, mr_value *const *values);
/* The same, but `body` sees the elements by `names`, and gets no other words. */
MR_API mr_value *mr_named_formula(mr_unit *unit, mr_type type, const char *body,
                                  const char *helpers, const char *const *names, int count,
                                  mr_value *const *values);

/* `value`, but the run fails with `message` if an element is used where `condition` is false. */
MR_API mr_value *mr_checked(mr_unit *unit, mr_value *value, mr_value *condition,
                            const char *message);

/* `value`, of which only the first `length` rows count: an integer scalar, known while running
 * and at most the first extent. The length follows that axis through later units. */
MR_API mr_value *mr_bounded(mr_unit *unit, mr_value *value, mr_value *length);
/* The number of rows that count, as an i64 scalar, for a bounded value and for any other. */
MR_API mr_value *mr_length(mr_unit *unit, mr_value *value);

/* ---- Views. Axes here are never negative. */

MR_API mr_value *mr_reshape(mr_unit *unit, mr_value *value, mr_shape shape);
MR_API mr_value *mr_broadcast(mr_unit *unit, mr_value *value, mr_shape shape);
/* Axis i of the result is axis axes[i] of the value. */
MR_API mr_value *mr_transpose(mr_unit *unit, mr_value *value, const int *axes);
MR_API mr_value *mr_move_axis(mr_unit *unit, mr_value *value, int from, int to);
/* The `count` elements at start, start + step ... along one axis. */
MR_API mr_value *mr_slice(mr_unit *unit, mr_value *value, int axis, int64_t start, int64_t step,
                          int64_t count);

/* How a view finds its place along one axis of its input: start + step * (its own coordinate along
 * `axis`), or just `start` if step is 0. Or, if `index` is set, that integer value, broadcast to
 * the view's shape and held within the axis. */
typedef struct {
    int axis;
    int64_t start, step;
    mr_value *index;
} mr_place;

/* The general view. It is `given` a place for each axis of `value`. */
MR_API mr_value *mr_view(mr_unit *unit, mr_value *value, mr_shape shape, const mr_place *given);

/* What lies beyond an array's ends, as in scipy.ndimage. */
typedef enum {
    MR_REFLECT = 0,  /* c b a | a b c */
    MR_MIRROR = 1,   /* c b | a b c */
    MR_NEAREST = 2,  /* a a | a b c */
    MR_WRAP = 3,     /* b c | a b c */
    MR_CONSTANT = 4, /* 0 0 | a b c */
} mr_edge;
/* The `choices` of an attribute whose mr_choice() is an mr_edge. */
#define MR_EDGE_CHOICES "reflect mirror nearest wrap constant"

MR_API mr_value *mr_pad(mr_unit *unit, mr_value *value, int axis, int64_t before, int64_t after,
                        mr_edge edge);
MR_API mr_value *mr_concat(mr_unit *unit, int axis, int count, mr_value *const *values);

/* ---- Folds */

/* How to combine elements, in any order and any grouping. The state is one or two scalars of the
 * folded values' types. `merge` holds statements in the kernel dialect that take the state b0, b1
 * into a0, a1. Each `identity` is an expression, in which MR_LOWEST and MR_HIGHEST are the ends of
 * that scalar's type and MR_ZERO is its zero. */
typedef struct {
    int count;
    const char *identity[2];
    const char *merge;
} mr_folding;

/* The usual ones, as pointers that last for the call that they are written in.
 * The extremes pass NaN on. */
#define MR_FOLD_SUM MR_ARRAY_OF(mr_folding, {1, {"MR_ZERO"}, "a0 = a0 + b0;"})
#define MR_FOLD_MIN MR_ARRAY_OF(mr_folding, {1, {"MR_HIGHEST"}, "a0 = mr_lesser(a0, b0);"})
#define MR_FOLD_MAX MR_ARRAY_OF(mr_folding, {1, {"MR_LOWEST"}, "a0 = mr_greater(a0, b0);"})

/* Folds the axes whose bits are set in `axes`, and keeps them with extent 1. The type stays, so
 * cast first to the type in which to add. */
MR_API mr_value *mr_fold(mr_unit *unit, const mr_folding *folding, unsigned axes, mr_value *value);
/* The same for a state of two scalars. The values broadcast, and are replaced by the results. */
MR_API void mr_fold_pair(mr_unit *unit, const mr_folding *folding, unsigned axes,
                         mr_value *values[2]);

/* ---- Scans. They run in parallel along their axis, and can be cut into chunks along it. */

/* The running fold along an axis, each result with its own element. The folding may depend on the
 * order: a0 and a1 come before b0 and b1. */
MR_API mr_value *mr_scan(mr_unit *unit, const mr_folding *folding, int axis, mr_value *value);
/* The same for a state of two scalars. The values broadcast, and are replaced by the results. */
MR_API void mr_scan_pair(mr_unit *unit, const mr_folding *folding, int axis, mr_value *values[2]);

enum { MR_MAX_ORDER = 32 };

/* In `define`: a float or complex value through a cascade of linear filters, with up to
 * MR_MAX_ORDER delays in all. Each row of `sections` is a real numerator and then a denominator of
 * the same length, as in scipy.signal.sosfilt. `delays` is NULL for zeros. Or it broadcasts to the
 * value's shape, but for having each section's starting delays along the axis. */
MR_API mr_value *mr_filter(mr_unit *unit, mr_value *value, int axis, mr_value *sections,
                           mr_value *delays);

/* ---- Scatters */

typedef enum { MR_SCATTER_SUM = 0, MR_SCATTER_MIN = 1, MR_SCATTER_MAX = 2 } mr_scattering;

/* Folds the last `axes` axes into one of `size`, where integer `keys` say, as MR_FOLD_SUM,
 * MR_FOLD_MIN or MR_FOLD_MAX would. The three arrays broadcast. `mask` is NULL, or false for the
 * elements to leave out. The run fails if another has a key out of range. The type stays, and a
 * sum needs one of 32 bits or more. Floats have the same bits on every run. */
MR_API mr_value *mr_scatter(mr_unit *unit, mr_scattering how, mr_value *value, mr_value *keys,
                            mr_value *mask, int axes, int64_t size);

/* ---- Derivatives. `grad` knows those of expressions, views, filters, scatters, and the folds and
 * scans of sums and extremes. A formula, a task or another folding has none until its unit declares
 * one. */

/* What a rule is given. */
typedef struct {
    void *data;              /* as given to mr_derive() */
    mr_value *const *inputs; /* those given to mr_derive(), or their copies: use no others */
    mr_value *output;        /* likewise */
    mr_value *seed;          /* the gradient of the loss by the output */
    /* To fill in, for each input: the gradient of the loss by it. The engine casts it, and adds up
     * the axes along which the input was broadcast. NULL says that there is no derivative. */
    mr_value **gradients;
    /* Or else: a value of the inputs that equals the output, and whose derivative then serves. */
    mr_value **equivalent;
} mr_backward;

/* Gives `value`, which the unit has made from `inputs`, with `rule` as its derivative. The rule
 * runs after `define`, and only if a gradient needs it. What it makes may have rules in turn, for
 * higher derivatives. With a `rule` of NULL the value counts as a constant.
 *
 * The gradient by a complex value holds the derivatives by its real and imaginary parts. So a
 * complex derivative is conjugated before it multiplies the seed. */
MR_API mr_value *mr_derive(mr_unit *unit, mr_value *value,
                           void (*rule)(mr_unit *unit, const mr_backward *job), void *data,
                           int count, mr_value *const *inputs);

/* ---- Tasks. Make one, give it all its inputs, declare its axes, and then take its outputs. */

MR_API void mr_task_input(mr_task *task, mr_value *value);
MR_API mr_value *mr_task_output(mr_task *task, mr_type type, mr_shape shape);

/* A task needs every axis whole unless it says otherwise, and can be cut into chunks only along
 * the axes that it declares here. It then meets the same work at smaller shapes.
 *
 * `output_axis` of every output follows `input_axis` of input number `input`, looking at most
 * `halo` elements to either side. An input whose extent there is 1 broadcasts. */
MR_API void mr_task_follow(mr_task *task, int input, int input_axis, int output_axis, int64_t halo);
/* The same where the axis has no ends, so that its first element follows its last. */
MR_API void mr_task_follow_round(mr_task *task, int input, int input_axis, int output_axis,
                                 int64_t halo);
/* The results for parts of `input_axis` fold into the result for all of it. */
MR_API void mr_task_combine(mr_task *task, int input, int input_axis, const mr_folding *folding);

/* ---- Device tasks */

/* The device for which a task is being lowered. */
typedef struct {
    bool is_cpu;  /* barriers are costly: use one thread a group, and loops that vectorise */
    bool has_f64; /* without it, f64 and c128 are computed in single precision */
    int compute_units;
    int max_threads;  /* in a group */
    int warp;         /* 32 where mr_shuffle() exists, and else 0 */
    int vector_bytes; /* of the widest load */
    int64_t local_bytes;
    int ptx;        /* the NVIDIA architecture whose PTX a kernel may hold inline, as 90. Or 0 */
    bool has_wgmma; /* that PTX may also be sm_90a's, and declare 227 KiB of shared memory */
} mr_target;

/* A Fourier transform along one axis: out[k] = scale * sum of in[n] * exp(-2 pi i k n / length),
 * or with +2 pi i if it is `inverse`. The input is zero beyond its extent, and the output is cut
 * to its own. Neither is longer than `length`. If the output is real, the input has at most
 * length / 2 + 1 elements, and stands for those and their mirrored conjugates. */
typedef struct {
    size_t size; /* sizeof(mr_fourier) */
    int axis;
    bool inverse;
    int64_t length;
    double scale;
} mr_fourier;

/* What `lower` is given. */
typedef struct {
    const mr_target *target;
    void *data; /* as given to mr_device_task() */
    mr_value *const *inputs;
    const mr_shape *shapes; /* of the outputs; with the inputs', a chunk's if the work is cut */
    mr_value **outputs;     /* to fill in; reshaped to `shapes` for you */
    bool feeds_map; /* maps follow an output, and take a pass unless they join a kernel's stores */
    const mr_type *types;                        /* of the outputs */
    const mr_fourier *fourier, *earlier_fourier; /* see mr_task_fourier(), or NULL */
} mr_lowering;

/* `lower` runs when a device and the chunks are known, maybe several times. It makes the outputs
 * from the inputs with kernels and any other values, device tasks too. */
MR_API mr_task *mr_device_task(mr_unit *unit, void (*lower)(mr_unit *unit, const mr_lowering *job),
                               void *data);

/* Says that a device task's one output is its first input correlated with `weights` of the same
 * rank, centred at extent / 2: a chain of mr_fma() from zero, over the weights that are not zero,
 * in C order. If they have no data, they are its second input. Where it is faster, the engine then
 * computes it together with the work around it, and does not call `lower`. */
MR_API void mr_task_stencil(mr_task *task, const mr_array *weights, mr_edge edge);
/* The same for an output that folds each window of `size`, with a folding of one scalar. */
MR_API void mr_task_window(mr_task *task, mr_shape size, mr_edge edge, const mr_folding *folding);

/* Says that a device task's one output is a transform of its one input, in one precision, and that
 * `lower` does whichever the job's `fourier` and types describe. The engine then rewrites such
 * tasks, to compute only half of what is symmetric and no more than is used.
 *
 * If the job has an `earlier_fourier`, its input is a map of input 1, which nothing else uses, and
 * is that transform of input 2. `lower` may do all three at once: see mr_kernel_load_given(). */
MR_API void mr_task_fourier(mr_task *task, const mr_fourier *transform);

/* For a device task that is too large, and whose axes do not let it be cut. `divide` then makes the
 * same outputs as `define` would, from work that can be cut into parts of at most `bytes`, or host
 * tasks with only `run`. Its job has no target. It leaves the outputs NULL if it knows no way. */
MR_API void mr_task_divide(mr_task *task,
                           void (*divide)(mr_unit *unit, const mr_lowering *job, int64_t bytes));

/* One launch of `groups` groups of `threads` threads. `source` is in the kernel dialect, and has
 * one `MR_KERNEL { ... }`. Give it its constants and loads first, and its outputs last. */
MR_API mr_kernel *mr_kernel_new(mr_unit *unit, const char *name, const char *source, int64_t groups,
                                int threads);
/* Each gives the kernel a macro: an integer, a number of the given type, or any text. */
MR_API void mr_kernel_define(mr_kernel *kernel, const char *name, int64_t number);
MR_API void mr_kernel_define_real(mr_kernel *kernel, const char *name, mr_type type, double number);
MR_API void mr_kernel_define_text(mr_kernel *kernel, const char *name, const char *text);
/* Lets the kernel serve data of other lengths without compiling again. MR_GROUPS, each array's
 * NAME_extent0 and the `names` then come as arguments. They are no constant expressions, and a
 * function that uses one takes MR_BUFFERS. `names` are parted by spaces: later mr_kernel_define()s
 * and extents, for which NAME_over(i) and NAME_rest(i) then divide an index quickly; or a word such
 * as extent1, for that axis of every array. */
MR_API void mr_kernel_vary(mr_kernel *kernel, const char *names);
/* Source that goes before the kernel's own, after the constants, loads and stores. */
MR_API void mr_kernel_include(mr_kernel *kernel, const char *source);

/* Gives the kernel load_NAME(i, j, ...), with an index for each axis, the type NAME_type, and the
 * constants NAME_extent0, NAME_extent1 .... Reshape the value first to the axes that suit. */
MR_API void mr_kernel_load(mr_kernel *kernel, const char *name, mr_value *value);
/* The same for a value that is an element-wise map of `given`, whose elements the kernel computes
 * itself: load_NAME(i, j, ..., element), and load_NAME_wide(elements, i, j, ..., given_elements).
 */
MR_API void mr_kernel_load_given(mr_kernel *kernel, const char *name, mr_value *value,
                                 mr_value *given);
/* Likewise store_NAME(i, j, ..., element), which the kernel calls once for each element. */
MR_API mr_value *mr_kernel_store(mr_kernel *kernel, const char *name, mr_type type, mr_shape shape);
/* Adds load_NAME_wide(elements, i, j, ...) or store_NAME_wide(i, j, ..., elements), which move an
 * array of `width` neighbours along the last axis, with vector instructions where alignment can be
 * proved. The width is a power of two up to 16, and the last index a multiple of it. */
MR_API void mr_kernel_widen(mr_kernel *kernel, const char *name, int width);
/* Says how often each element is loaded, so that costly maps are not computed that often. */
MR_API void mr_kernel_rereads(mr_kernel *kernel, const char *name, double times);
/* Lets the engine run the kernel's groups inside a launch of its own, to save a loop launches. The
 * kernel promises that:
 * - its time follows its loads and stores, and running a group twice does no harm;
 * - it asks for its group only where MR_BUFFERS is at hand;
 * - all that it shares is declared by MR_SHARED_ARRAY, and takes `shared_bytes` at most if each
 *   array is rounded up to 128 bytes;
 * - if it has barriers, it shares something, all its groups reach the same ones, and it is still
 *   right when MR_THREADS is rounded up to a power of two. */
MR_API void mr_kernel_may_merge(mr_kernel *kernel, int64_t shared_bytes);
/* For a kernel that copies a widened load by instructions of its own. Adds the constant
 * NAME_has_address, which is 1 if those neighbours are 16 aligned bytes of memory, or on a CPU any
 * run of it, and then address_NAME(i, j, ...), which points to them. What is read three times or
 * more gets memory. */
MR_API void mr_kernel_address(mr_kernel *kernel, const char *name);
/* Gives the kernel fail_run(). If any thread calls it, the run fails with `message`. */
MR_API void mr_kernel_failure(mr_kernel *kernel, const char *message);

/* For atomics and scattered writes: NAME is a plain pointer to a copy of `value`, which the kernel
 * may read and change. Gives the contents afterwards. Nothing fuses into these writes. */
MR_API mr_value *mr_kernel_update(mr_kernel *kernel, const char *name, mr_value *value);
/* The same without the copy, for what an earlier kernel left by a plain pointer and nothing else
 * uses. Give the kernel its loads first. */
MR_API mr_value *mr_kernel_take_over(mr_kernel *kernel, const char *name, mr_value *value);
/* The same, for memory that starts undefined. */
MR_API mr_value *mr_kernel_scratch(mr_kernel *kernel, const char *name, mr_type type,
                                   mr_shape shape);

/* While lowering or dividing: repeats work until it is done. `pass` is called once. It replaces the
 * `count` values at the start of a pass by those at its end, of the same types and shapes, and
 * gives a scalar that is true after the last pass. `values` holds the starts, and then the results.
 */
MR_API void mr_iterate(mr_unit *unit, int count, mr_value **values,
                       mr_value *(*pass)(mr_unit *unit, mr_value **values, void *data), void *data);

/* While lowering: the axis along which the memory behind a value is closest together. */
MR_API int mr_fastest_axis(mr_unit *unit, mr_value *value);

/* While lowering: a [batch, m, k] times b [batch, k, n], of one float or complex type, by the
 * device's BLAS. Views that BLAS can express cost no copy. Gives NULL, and does not fail, if there
 * is no such library or it cannot be used here. */
MR_API mr_value *mr_library_product(mr_unit *unit, mr_value *a, mr_value *b, bool allow_tf32);

/* While lowering: a tuned parameter of this unit type for this device and element type. */
MR_API int64_t mr_tuned(mr_unit *unit, mr_type type, const char *parameter, int64_t fallback);

/* ---- Host tasks. One with no outputs is a sink, and one with no inputs a source. */

/* What `run` is given. */
typedef struct {
    void *data;              /* as given to mr_host_task() */
    const mr_array *inputs;  /* of a bounded value, only the rows that count */
    const mr_array *outputs; /* allocated, to be filled */
    const int64_t *origin;   /* where this block starts in the whole: see mr_task_grain() */
} mr_call;

/* Only `run` is required. One task's functions never run at the same time, but may run on any
 * thread, beside those of other tasks. They report failure with mr_fail(). */
typedef struct {
    size_t size; /* sizeof(mr_host_functions) */
    /* Before any work of a run. A failure here counts as bad input. */
    void (*start)(mr_unit *unit, void *data);
    void (*run)(mr_unit *unit, const mr_call *call);
    /* A sink has had its whole array. `finish` does all that can fail, and once every sink has
     * finished, `commit` makes the result visible. In a loop, both follow each pass that ran it. */
    void (*finish)(mr_unit *unit, void *data);
    void (*commit)(mr_unit *unit, void *data);
    /* The run is over, well or badly: drop all that is not committed. */
    void (*stop)(mr_unit *unit, void *data);
    /* Let other MPI ranks, and threads, write their blocks of a sink with one input. On rank 0,
     * `invite` gets a block without data, and gives a text from malloc(), or NULL to decline. The
     * block's holder passes that to `deliver`, at any time and maybe with no `start`. On true,
     * the block comes to `run` without data, and else as usual. */
    char *(*invite)(mr_unit *unit, const mr_call *call);
    bool (*deliver)(mr_unit *unit, const mr_call *call, const char *invitation);
} mr_host_functions;

/* The functions are copied. `data` must last as long as the values: see mr_allocate(). */
MR_API mr_task *mr_host_task(mr_unit *unit, const mr_host_functions *functions, void *data);

/* Lets a source's output, or a sink's first input, move in blocks. A source may be asked for any
 * block in any order, and `grain` is the smallest that it reads without waste, such as a compressed
 * chunk. A sink gets slabs along one axis, in order, each starting at a multiple of the grain. */
MR_API void mr_task_grain(mr_task *task, mr_shape grain);

/* Plain bytes that the task changes as it runs. The engine resets them to their present contents
 * before each run, and keeps them in snapshots. In a loop, such a task runs in every pass. */
MR_API void mr_task_state(mr_task *task, void *state, size_t bytes);

/* From `run`: shows an array to the user under the unit's name, and puts it in the report. */
MR_API void mr_publish(mr_unit *unit, const mr_array *array);

#endif
