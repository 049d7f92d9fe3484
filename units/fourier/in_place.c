/* Chooses the stages of a CPU's Fourier kernel, and how its arrays are read and written. */
#include "units/fourier/lines.h"

#include "kernels/fft_cpu.h"
#include "kernels/fft_cpu_layout.h"
#include "kernels/fft_cpu_lines.h"
#include "kernels/fft_cpu_stage.h"

enum {
    VECTOR_BYTES = 32,
    ELEMENT_BYTES = 2 * VECTOR_BYTES, /* of a bundle of lines */
    MOST_IN_REGISTERS = 10,           /* of a butterfly's elements */
    BLOCK_BYTES = 16 << 10,           /* stay in the first cache */
    GROUP_BYTES = 256 << 10,          /* stay in the second */
    MOST_BUNDLES = 4,                 /* so that columns come in runs of several cache lines */
};

/* One array, as fft_cpu_lines.cl sees it. */
typedef struct {
    const char *name;
    bool takes, gives, across, is_scrambled;
    const char *one, *wide, *scale, *taken_sign, *given_sign;
} mover;

int64_t in_place_limit(const mr_target *target)
{
    return MIN(GROUP_BYTES / ELEMENT_BYTES, target->local_bytes / ELEMENT_BYTES - 1);
}

static void include_stages(mr_unit *unit, mr_kernel *kernel, const radices *stages)
{
    const char *whole[2] = {"", ""}, *parts[2] = {"", ""};
    int block = 1;
    for (int i = 0, span = 1; i < stages->count; span *= stages->radix[i++]) {
        const int radix = stages->radix[i];
        mr_kernel_include(kernel, mr_format(unit,
                                            "#define STAGE(name) name##_%d\n#define RADIX %d\n"
                                            "#define BUTTERFLY butterfly%d\n#define SPAN %d\n%s",
                                            i, radix, radix, span, fft_cpu_stage_source));
        const bool is_near = span * radix * ELEMENT_BYTES <= BLOCK_BYTES;
        const char **calls = is_near ? parts : whole;
        const char *call = mr_format(unit, " %s(%d) ", is_near ? "PART" : "WHOLE", i);
        calls[0] = mr_format(unit, "%s%s", call, calls[0]);
        calls[1] = mr_format(unit, "%s%s", calls[1], call);
        block = is_near ? span * radix : block;
    }
    mr_kernel_define(kernel, "BLOCK", block);
    mr_kernel_define_text(kernel, "FALLING", mr_format(unit, "%sBLOCKS(%s)", whole[0], parts[0]));
    mr_kernel_define_text(kernel, "RISING", mr_format(unit, "BLOCKS(%s)%s", parts[1], whole[1]));
}

/* Where each element lies once it is scrambled: its digits are reversed. */
static mr_value *positions(mr_unit *unit, const radices *stages)
{
    g_autofree int32_t *table = g_new0(int32_t, stages->length + 1);
    table[stages->length] = stages->length;
    for (int k = 0; k < stages->length; k++)
        for (int i = stages->count - 1, rest = k; i >= 0; rest /= stages->radix[i--])
            table[k] = table[k] * stages->radix[i] + rest % stages->radix[i];
    return mr_constant(unit, &(mr_array){MR_I32, MR_SHAPE(stages->length + 1), table});
}

static void include_mover(mr_unit *unit, mr_kernel *kernel, const mover *how, mr_value *array)
{
    const mr_type type = mr_value_type(array);
    mr_kernel_widen(kernel, how->name, VECTOR_BYTES / (int)mr_type_size(mr_type_real(type)));
    mr_kernel_include(
        kernel, mr_format(unit,
                          "#define MOVE(name) name##_of_%s\n#define TAKES %d\n#define GIVES %d\n"
                          "#define MOVE_ONE(e, i, j, k) %s\n#define MOVE_WIDE(e, i, j, k) %s\n"
                          "#define EXTENT %s_extent%d\n#define WORDS %d\n#define ACROSS %d\n"
                          "#define SCRAMBLED %d\n#define SCALE %s\n#define TAKEN_SIGN %s\n"
                          "#define GIVEN_SIGN %s\n%s",
                          how->name, how->takes, how->gives, how->one, how->wide, how->name,
                          how->across ? 1 : 2, mr_type_is_complex(type) ? 2 : 1, how->across,
                          how->is_scrambled, how->scale, how->taken_sign, how->given_sign,
                          fft_cpu_lines_source));
}

/* Lines as [outer, extent, inner] if `across`, and else as [outer, inner, extent]. With `as_rows`
 * they are all numbered along the inner axis. */
static mr_value *arrange(mr_unit *unit, mr_value *lines, bool as_rows, bool across)
{
    const mr_shape shape = mr_value_shape(lines);
    lines = mr_move_axis(unit, lines, 1, 2);
    if (as_rows)
        lines = mr_reshape(unit, lines,
                           MR_SHAPE(1, shape.extent[0] * shape.extent[2], shape.extent[1]));
    return across ? mr_move_axis(unit, lines, 2, 1) : lines;
}

static mr_value *bind_arrays(mr_unit *unit, mr_kernel *kernel, const line_job *job, bool as_rows,
                             bool load_across)
{
    mr_value *in = arrange(unit, job->in, as_rows, load_across);
    mr_kernel_load(kernel, "in", in);
    mr_kernel_address(kernel, "in");
    include_mover(unit, kernel,
                  &(mover){"in", false, true, load_across, false, "e = load_in(i, j, k)",
                           "load_in_wide(e, i, j, k)", "1", "1", "IN_SIGN"},
                  in);
    if (job->middle) {
        mr_value *mapped = arrange(unit, job->mapped, as_rows, !as_rows);
        mr_kernel_load_given(kernel, "middle", mapped, job->middle);
        include_mover(unit, kernel,
                      &(mover){"middle", true, true, !as_rows, true, "e = load_middle(i, j, k, e)",
                               "load_middle_wide(e, i, j, k, e)", "MIDDLE_SCALE", "MIDDLE_SIGN",
                               "MAPPED_SIGN"},
                      mapped);
    }
    const int64_t outer = mr_value_shape(job->in).extent[0];
    const int64_t inner = mr_value_shape(job->in).extent[2];
    mr_value *out = mr_kernel_store(kernel, "out", job->type,
                                    as_rows ? MR_SHAPE(1, outer * inner, job->extent)
                                            : MR_SHAPE(outer, job->extent, inner));
    include_mover(unit, kernel,
                  &(mover){"out", true, false, !as_rows, !job->middle, "store_out(i, j, k, e)",
                           "store_out_wide(i, j, k, e)", "OUT_SCALE", "OUT_SIGN", "1"},
                  out);
    if (!as_rows)
        return out;
    return mr_move_axis(unit, mr_reshape(unit, out, MR_SHAPE(outer, inner, job->extent)), 2, 1);
}

mr_value *in_place_run(mr_unit *unit, const mr_target *target, const line_job *job)
{
    const mr_shape shape = mr_value_shape(job->in);
    const int lanes = VECTOR_BYTES / (int)mr_type_size(mr_type_real(job->type));
    const radices stages = choose_radices((int)count_elements(job), MOST_IN_REGISTERS);
    /* Too few columns would leave lanes empty. */
    const bool as_rows = shape.extent[2] == 1 || (shape.extent[0] > 1 && shape.extent[2] < lanes);
    const int64_t outer = as_rows ? 1 : shape.extent[0];
    const int64_t inner = shape.extent[0] * shape.extent[2] / outer;
    const int fastest = mr_fastest_axis(unit, job->in);
    const bool load_across = inner > 1 && fastest == (shape.extent[2] == 1 ? 0 : as_rows ? -1 : 2);
    const int64_t room = (in_place_limit(target) + 1) / (stages.length + 1);
    const int64_t bundles = load_across || !as_rows ? MIN(room, MOST_BUNDLES) : 1;

    mr_kernel *kernel = butterfly_kernel(unit, job, &stages, false, fft_cpu_source,
                                         outer * divide_up(inner, bundles * lanes), 1);
    mr_kernel_vary(kernel, !as_rows
                               ? ""
                               : mr_format(unit, "INNER in_extent%d middle_extent1 out_extent1",
                                           load_across ? 2 : 1));
    const bool is_double = mr_type_real(job->type) == MR_F64 && target->has_f64;
    mr_kernel_define_text(kernel, "VECTOR",
                          mr_format(unit, "%s%d", is_double ? "double" : "float", lanes));
    mr_kernel_define(kernel, "LANES", lanes);
    mr_kernel_define(kernel, "INNER", inner);
    mr_kernel_define(kernel, "BUNDLES", bundles);
    mr_kernel_define(kernel, "PITCH", stages.length + 1);
    mr_kernel_load(kernel, "positions", positions(unit, &stages));
    mr_kernel_include(kernel, fft_cpu_layout_source);
    include_stages(unit, kernel, &stages);
    return bind_arrays(unit, kernel, job, as_rows, load_across);
}
