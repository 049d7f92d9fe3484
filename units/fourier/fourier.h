/* Fourier transforms for any built-in unit. Each call is a device task that can be cut along all
 * the axes that it does not transform. */
#pragma once

#include "units/common.h"

#include <complex.h>

/* The first `extent` elements of a transform. The value is cut or padded with zeros to what that
 * takes, which with `to_real` is half of a spectrum. */
mr_value *fourier_task(mr_unit *unit, mr_value *value, mr_fourier transform, bool to_real,
                       int64_t extent);
/* numpy.fft.fft or ifft along one axis, which must not be empty. */
mr_value *fourier_transform(mr_unit *unit, mr_value *value, int axis, bool inverse);

/* Fills in a filter's real gain at each of `period` frequencies, in the order of numpy.fft.fftfreq.
 * They start as zero. Opposite frequencies get the mean of their gains. */
typedef void fourier_response(mr_unit *unit, double complex *gains, int64_t period);

/* Pads real rows with zeros to `period`, a power of two, filters them, and drops the padding. */
mr_value *fourier_filter_rows(mr_unit *unit, mr_value *rows, int64_t period,
                              fourier_response *response);

/* The forward transform of a table on the host, in place. `count` is a power of two. */
void fourier_transform_table(double complex *table, int64_t count);

/* The least length that is at least `length` and is fast to transform. */
int64_t fourier_fast_length(int64_t length);
