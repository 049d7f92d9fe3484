/* Chooses the stages and the launch of a GPU's Fourier kernel. */
#include "units/fourier/lines.h"

#include "kernels/fft.h"
#include "kernels/fft_lines.h"
#include "kernels/fft_stage.h"

enum {
    BANK_BYTES = 128,       /* one access to shared memory */
    SECTOR_BYTES = 32,      /* one access to device memory */
    HELD_BYTES = 128,       /* of the lines, in each thread's registers */
    MOST_HELD_BYTES = 200,  /* the same, where that saves a stage or fills the threads */
    GROUP_BYTES = 16 << 10, /* of the lines, in a group */
    SHARED_BYTES = 48 << 10,
    UNIT_REGISTERS = 1 << 16,
    PAIR_REGISTERS = 96, /* of a thread, for two transforms with a real map between them */
};

typedef struct {
    int radix, span, twiddles;
    bool mirrors, maps;
} stage;

typedef struct {
    radices radices;
    stage stages[2 * MOST_RADICES + 4];
    int stage_count;
    int size;  /* of an element */
    int parts; /* in which an element passes through shared memory */
    int lines, pitch, threads;
    bool load_across, store_across;
} layout;

int64_t stockham_limit(const mr_target *target, mr_type type)
{
    const int64_t size = mr_type_size(mr_type_real(type)), banks = BANK_BYTES / size;
    const int64_t room = MIN(target->local_bytes, SHARED_BYTES) / size - 2 * banks;
    return room * banks / (banks + 1);
}

static bool is_power_of_two(int count)
{
    return (count & (count - 1)) == 0;
}

/* The first stage writes with a stride of its radix, and an odd one meets all the banks. */
static radices order_radices(int length, int size)
{
    radices chosen = {length};
    if (is_power_of_two(length)) {
        for (int rest = length; rest > 1; rest /= chosen.radix[chosen.count++])
            chosen.radix[chosen.count] = MIN(rest, HELD_BYTES / size);
        return chosen;
    }
    chosen = choose_radices(length, MOST_HELD_BYTES / size);
    for (int i = 1; i < chosen.count; i++) {
        const int first = chosen.radix[0], other = chosen.radix[i];
        if (first % 2 == 0 && other % 2) {
            chosen.radix[0] = other;
            chosen.radix[i] = first;
        }
    }
    return chosen;
}

/* Whether a stage would touch device memory badly, so that one which only moves data should. */
static bool needs_mover(const layout *plan, int radix, bool across)
{
    return !across && plan->radices.length * plan->size < SECTOR_BYTES * radix;
}

static void add_stage(layout *plan, stage next)
{
    plan->stages[plan->stage_count++] = next;
}

/* The second transform has the radices in the opposite order. So its first butterflies take just
 * what the first transform's last ones give, unless a real line's spectrum lies between. */
static void list_stages(layout *plan, const line_job *job)
{
    const radices *all = &plan->radices;
    const bool is_halved = all->length < job->first.length;
    const stage mover = {.radix = 1, .span = 1}, mirror = {.radix = 2, .span = 1, .mirrors = true};
    if (is_halved && !is_real(job->in))
        add_stage(plan, mirror);
    else if (needs_mover(plan, all->radix[0], plan->load_across))
        add_stage(plan, mover);
    for (int i = 0, span = 1; i < all->count; span *= all->radix[i++])
        add_stage(plan, (stage){all->radix[i], span});
    if (is_real(job->in))
        add_stage(plan, mirror);
    plan->stages[plan->stage_count - 1].maps = job->middle != NULL;
    for (int i = all->count - 1, span = 1; job->middle && i >= 0; span *= all->radix[i--])
        if (span > 1 || is_real(job->in))
            add_stage(plan, (stage){all->radix[i], span, all->length});
    if (job->middle && is_real(job->middle))
        add_stage(plan, mirror);
    const stage *last = &plan->stages[plan->stage_count - 1];
    if (!last->mirrors && (needs_mover(plan, last->radix, plan->store_across) ||
                           (plan->stage_count == 1 && plan->load_across != plan->store_across)))
        add_stage(plan, mover);
}

static int count_banks(const layout *plan)
{
    return BANK_BYTES * plan->parts / plan->size;
}

/* Whether a stage leaves gaps in shared memory. They cost arithmetic, but for a power of two. */
static bool leaves_gaps(const layout *plan, const stage *writer)
{
    const int span = writer->maps ? 1 : writer->span;
    return is_power_of_two(plan->radices.length) ||
           (span < count_banks(plan) && span * writer->radix % 4 == 0);
}

/* The distance between lines in shared memory. It sets lines side by side in the banks. */
static int pitch_for(const layout *plan, int lines)
{
    const int banks = count_banks(plan), length = plan->radices.length;
    const int pitch = length + length / banks;
    if (!plan->load_across && !plan->store_across)
        return pitch;
    return lines >= banks ? pitch | 1 : pitch + (banks / lines - pitch % banks + banks) % banks;
}

static bool fits(const layout *plan, const mr_target *target, int lines)
{
    return lines * pitch_for(plan, lines) * plan->size / plan->parts <=
           MIN(target->local_bytes, SHARED_BYTES);
}

/* The most elements that one of so many threads holds. */
static int count_held(const layout *plan, int threads, bool with_mirrors)
{
    int most = 1;
    for (int i = 0; i < plan->stage_count; i++) {
        const stage *each = &plan->stages[i];
        const int items = plan->lines * (plan->radices.length / each->radix + each->mirrors);
        if (with_mirrors || !each->mirrors)
            most = MAX(most, (int)divide_up(items, threads) * each->radix);
    }
    return most;
}

/* Of the counts that leave each thread a fair share, the one that takes the fewest registers. */
static int choose_threads(const layout *plan, const mr_target *target)
{
    const int bytes = plan->lines * plan->radices.length * plan->size;
    int best = (int)MIN(divide_up(bytes, 32 * HELD_BYTES) * 32, target->max_threads);
    for (int threads = MIN(best * 3 / 2, target->max_threads) / 32 * 32;
         threads * MOST_HELD_BYTES >= bytes; threads -= 32)
        if (threads * count_held(plan, threads, false) < best * count_held(plan, best, false))
            best = threads;
    return best;
}

static void choose_launch(layout *plan, const mr_target *target, int64_t all_lines)
{
    plan->lines = plan->parts = 1;
    const bool across = plan->load_across || plan->store_across;
    /* Two parts take twice the barriers, so they are for a line that would not fit otherwise,
     * or for columns of which too few would. */
    if (!fits(plan, target, across ? 2 * SECTOR_BYTES / plan->size : 1))
        plan->parts = 2;
    const int side_by_side = across ? BANK_BYTES / plan->size : 1;
    const int wanted = MAX(side_by_side, GROUP_BYTES / (plan->radices.length * plan->size));
    while (2 * plan->lines <= wanted && plan->lines < all_lines &&
           fits(plan, target, 2 * plan->lines))
        plan->lines *= 2;
    plan->pitch = pitch_for(plan, plan->lines);
    plan->threads = choose_threads(plan, target);
}

static void include_stages(mr_unit *unit, mr_kernel *kernel, const layout *plan)
{
    const char *calls = "";
    mr_kernel_include(kernel, fft_lines_source);
    for (int i = 0; i < plan->stage_count; i++) {
        const stage *own = &plan->stages[i];
        const bool last = i == plan->stage_count - 1;
        mr_kernel_include(
            kernel,
            mr_format(unit,
                      "#define STAGE(name) name##_%d\n#define EARLIER(name) name##_%d\n"
                      "#define RADIX %d\n#define BUTTERFLY butterfly%d\n#define SPAN %d\n"
                      "#define TWIDDLES %d\n#define MIRRORS %d\n#define MAPS %d\n"
                      "#define ACROSS %d\n#define GAPS_IN %d\n#define GAPS_OUT %d\n"
                      "#define NUMBER %d\n#define LAST %d\n%s",
                      i, i - 1, own->radix, own->radix, own->span, own->twiddles, own->mirrors,
                      own->maps, last ? plan->store_across : plan->load_across,
                      i > 0 && leaves_gaps(plan, own - 1), leaves_gaps(plan, own), i, last,
                      fft_stage_source));
        calls = mr_format(unit, "%s RUN(%d)", calls, i);
    }
    mr_kernel_define_text(kernel, "STAGES", calls);
}

/* Rows lose their last axis, so that a real row's samples can move in twos. */
static mr_shape kernel_shape(mr_shape lines)
{
    lines.rank -= lines.extent[2] == 1;
    return lines;
}

static void widen_real_rows(mr_kernel *kernel, const char *name, const mr_value *array)
{
    const mr_shape shape = mr_value_shape(array);
    if (is_real(array) && shape.rank == 2 && shape.extent[1] % 2 == 0)
        mr_kernel_widen(kernel, name, 2);
}

static mr_value *bind_arrays(mr_unit *unit, mr_kernel *kernel, const line_job *job)
{
    mr_shape shape = mr_value_shape(job->in);
    mr_kernel_define(kernel, "INNER", shape.extent[2]);
    mr_value *in = mr_reshape(unit, job->in, kernel_shape(shape));
    mr_kernel_load(kernel, "in", in);
    widen_real_rows(kernel, "in", in);
    if (job->middle) {
        mr_value *mapped = mr_reshape(unit, job->mapped, kernel_shape(mr_value_shape(job->mapped)));
        mr_kernel_load_given(kernel, "middle", mapped, job->middle);
        widen_real_rows(kernel, "middle", mapped);
    }
    shape.extent[1] = job->extent;
    mr_value *out = mr_kernel_store(kernel, "out", job->type, kernel_shape(shape));
    widen_real_rows(kernel, "out", out);
    return mr_reshape(unit, out, shape);
}

mr_value *stockham_run(mr_unit *unit, const mr_target *target, const line_job *job)
{
    const mr_shape shape = mr_value_shape(job->in);
    const int64_t all_lines = shape.extent[0] * shape.extent[2];
    layout plan = {
        .size = (int)mr_type_size(mr_type_complex(job->type)),
        .load_across = all_lines > 1 && mr_fastest_axis(unit, job->in) != 1,
        .store_across = shape.extent[2] > 1,
    };
    plan.radices = order_radices((int)count_elements(job), plan.size);
    list_stages(&plan, job);
    choose_launch(&plan, target, all_lines);

    mr_kernel *kernel = butterfly_kernel(unit, job, &plan.radices, job->middle != NULL, fft_source,
                                         divide_up(all_lines, plan.lines), plan.threads);
    mr_kernel_vary(kernel, "");
    mr_kernel_define(kernel, "LINES", plan.lines);
    mr_kernel_define(kernel, "PITCH", plan.pitch);
    mr_kernel_define(kernel, "BANKS", count_banks(&plan));
    mr_kernel_define(kernel, "PARTS", plan.parts);
    mr_kernel_define(kernel, "HELD", count_held(&plan, plan.threads, true));
    /* A group that has a compute unit to itself cannot load while it computes. */
    const int held = count_held(&plan, plan.threads, false) * plan.size;
    if (plan.threads > 384 && plan.threads <= 512 && held > HELD_BYTES && held <= MOST_HELD_BYTES)
        mr_kernel_define(kernel, "MR_RESIDENT_GROUPS", 2);
    /* Two transforms and their mirrors would take so many registers that few groups fit. */
    if (job->middle && is_real(job->middle) && held <= HELD_BYTES && plan.threads <= 256)
        mr_kernel_define(kernel, "MR_RESIDENT_GROUPS",
                         UNIT_REGISTERS / PAIR_REGISTERS / plan.threads);
    include_stages(unit, kernel, &plan);
    return bind_arrays(unit, kernel, job);
}
