/* Sorts long rows a byte at a time. Each pass counts, sums the counts up, and moves the keys. */
#include "units/imaging/count.h"
#include "units/imaging/sort.h"

#include "kernels/sort_radix.h"
#include "kernels/team_sum.h"

enum { DIGITS = 256, COUNTER_BYTES = 12 << 10 };

typedef struct {
    const mr_target *target;
    mr_type type;
    mr_shape shape;
    sort_results wanted;
    int threads;
    int64_t part, parts;
} radix_sort;

/* On a GPU a part is one tile, as large as shared memory allows. Groups that run at the same time
 * then write next to each other, and the cache joins their short runs into whole lines. */
static void plan_launch(radix_sort *self)
{
    const mr_target *target = self->target;
    const int64_t length = self->shape.extent[1];
    if (target->is_cpu) {
        const int64_t parts = divide_up(2 * target->compute_units, self->shape.extent[0]);
        self->threads = 1;
        self->part = 8 * divide_up(CLAMP(divide_up(length, parts), 1 << 15, 1 << 30), 8);
    } else {
        const int64_t room = MIN(target->local_bytes, 48 << 10) - COUNTER_BYTES;
        const int64_t each =
            (int64_t)mr_type_size(self->type) + (self->wanted & SORT_ORDER ? 2 : 0);
        self->threads = DIGITS;
        self->part = DIGITS * CLAMP(room / each / DIGITS, 1, target->warp ? 32 : 8);
    }
    self->parts = divide_up(length, self->part);
}

/* The running sum of the counts of each row, by digit and then by part. */
static mr_value *digit_ends(mr_unit *unit, const radix_sort *self, mr_value *in, int shift)
{
    const counting how = {DIGITS, self->part, 1,
                          shift ? mr_format(unit, "(int)(x >> %d) & 255", shift)
                                : "(int)TO_KEY(x) & 255"};
    mr_kernel *kernel = count_kernel(unit, self->target, &how, in);
    mr_kernel_define_text(kernel, "TO_KEY", self->wanted & SORT_ORDER ? "to_tied_key" : "to_key");
    include_keys(kernel, self->type);
    mr_value *counts = mr_reshape(unit, count_tables(unit, self->target, &how, kernel, in),
                                  MR_SHAPE(self->shape.extent[0], DIGITS * self->parts));
    return mr_scan(unit, MR_FOLD_SUM, 1,
                   self->shape.extent[1] > UINT32_MAX ? mr_cast(unit, counts, MR_I64) : counts);
}

/* Between passes the values are keys. */
static sorted sort_by_digit(mr_unit *unit, const radix_sort *self, sorted in, int shift)
{
    const bool is_last = shift + 8 == 8 * (int)mr_type_size(self->type);
    mr_value *ends = digit_ends(unit, self, in.values, shift);
    mr_kernel *kernel = mr_kernel_new(unit, "sort_by_digit", sort_radix_source,
                                      self->shape.extent[0] * self->parts, self->threads);
    const char *to_key = self->wanted & SORT_ORDER ? "to_tied_key" : "to_key";
    mr_kernel_define(kernel, "SHIFT", shift);
    mr_kernel_define(kernel, "PART", self->part);
    mr_kernel_define(kernel, "PARTS", self->parts);
    mr_kernel_define_text(kernel, "TO_KEY", shift ? "" : to_key);
    mr_kernel_define_text(kernel, "FROM_KEY", is_last ? "from_key" : "");
    mr_kernel_define_text(kernel, "SOURCE", in.order ? "load_earlier(row, from)" : "from");
    include_keys(kernel, self->type);
    mr_kernel_define(kernel, "TEAM", self->threads);
    mr_kernel_define_text(kernel, "sum_type", "u32");
    mr_kernel_define(kernel, "SUM_ZERO", 0);
    mr_kernel_include(kernel, team_sum_source);
    mr_kernel_load(kernel, "in", in.values);
    mr_kernel_load(kernel, "ends", ends);
    if (in.order)
        mr_kernel_load(kernel, "earlier", in.order);
    return store_sorted(kernel, is_last ? self->type : key_type(self->type), self->shape,
                        is_last ? self->wanted : self->wanted | SORT_VALUES);
}

sorted sort_by_radix(mr_unit *unit, const mr_target *target, mr_value *in, sort_results wanted)
{
    radix_sort self = {target, mr_value_type(in), mr_value_shape(in), wanted};
    sorted result = {in};
    if (!target->is_cpu && target->max_threads < DIGITS)
        mr_fail(unit, "sorting a long axis needs groups of %d threads, and this device has only %d",
                DIGITS, target->max_threads);
    if (mr_failed(unit))
        return result;
    plan_launch(&self);
    for (int shift = 0; shift < 8 * (int)mr_type_size(self.type); shift += 8)
        result = sort_by_digit(unit, &self, result, shift);
    return result;
}
