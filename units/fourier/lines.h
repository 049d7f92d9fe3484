/* Transforms of lines: arrays [outer, extent, inner], along their second axis. All of this is for
 * use while lowering. */
#pragma once

#include "units/common.h"

#include <complex.h>

/* One transform, or two of one length with a map between them. */
typedef struct {
    mr_value *in;
    mr_fourier first;
    mr_value *middle; /* what the first gives, in any shape, or NULL if there is no second */
    mr_value *mapped; /* an element-wise map of that, as lines */
    mr_fourier second;
    mr_type type; /* of the result */
    int64_t extent;
} line_job;

/* ---- routes.c */

/* Does a job of any length. `is_strided` says that lines lie side by side in wide rows. */
mr_value *transform_lines(mr_unit *unit, const mr_target *target, line_job job, bool is_strided);
/* Pads lines with zeros to `period`, multiplies their spectra by `gains`, transforms them back and
 * cuts them to `extent`. Real lines have gains for half of the frequencies. */
mr_value *filter_lines(mr_unit *unit, const mr_target *target, mr_value *lines, int64_t period,
                       mr_value *gains, int64_t extent);

/* ---- stockham.c for GPUs and in_place.c for CPUs: one kernel, for a job that fits one.
 *
 * A job with a real array has an even length, and each of its transforms has one real side. Two
 * samples then make one element. The limits count elements, of the complex `type`. */

int64_t stockham_limit(const mr_target *target, mr_type type);
mr_value *stockham_run(mr_unit *unit, const mr_target *target, const line_job *job);
int64_t in_place_limit(const mr_target *target);
mr_value *in_place_run(mr_unit *unit, const mr_target *target, const line_job *job);

/* ---- butterflies.c: what those two share */

enum { MOST_RADICES = 16, LARGEST_RADIX = 113 };

typedef struct {
    int length, count, radix[MOST_RADICES];
} radices;

static inline bool is_real(const mr_value *value)
{
    return !mr_type_is_complex(mr_value_type(value));
}

/* Whether `length` has no prime factor above `largest`. */
bool is_smooth(int64_t length, int largest);
/* The elements in a line of a job's kernel. */
int64_t count_elements(const line_job *job);
/* The fewest and most even radices, largest first. None is above `largest` unless it is prime. */
radices choose_radices(int length, int largest);

/* A kernel with the job's constants, the butterflies, and the table `twiddles`. Its element
 * r * span + k is a stage's twiddle for input r of butterfly k, so that neighbouring threads read
 * neighbours. With `reversed`, as many follow for the radices in the opposite order. */
mr_kernel *butterfly_kernel(mr_unit *unit, const line_job *job, const radices *stages,
                            bool reversed, const char *source, int64_t groups, int threads);

/* exp(-2 pi i power / order), exact at each quarter turn. */
double complex root_of_unity(int64_t power, int64_t order);
/* Constants of a real and of a complex `type`. */
mr_value *real_table(mr_unit *unit, mr_type type, const double *numbers, mr_shape shape);
mr_value *complex_table(mr_unit *unit, mr_type type, const double complex *numbers, int64_t count);
