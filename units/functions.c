/* NumPy's and SciPy's names for what the built-in units do, as expressions call them. */
#include "units/builtin.h"

#define REDUCTION(name)                                                                            \
    {                                                                                              \
        name, "reduce", "in axis",                                                                 \
        {                                                                                          \
            "op", name                                                                             \
        }                                                                                          \
    }

const builtin_function builtin_functions[] = {
    {"@", "matmul", "a b"},
    REDUCTION("sum"),
    REDUCTION("prod"),
    REDUCTION("mean"),
    REDUCTION("var"),
    REDUCTION("std"),
    REDUCTION("min"),
    REDUCTION("max"),
    REDUCTION("argmin"),
    REDUCTION("argmax"),
    REDUCTION("any"),
    REDUCTION("all"),
    {"zeros", "full", "shape dtype", {"value", "0"}},
    {"ones", "full", "shape dtype", {"value", "1"}},
    {"full", "full", "shape fill_value:value dtype"},
    {"linspace", "linspace", "start stop num:count endpoint"},
    {"einsum", "einsum", "subscripts in..."},
    {"norm", "norm", "in"},
    {"concatenate", "concat", "in axis"},
    {"reshape", "reshape", "in shape..."},
    {"ravel", "reshape", "in", {"shape", "-1"}},
    {"flatten", "reshape", "in", {"shape", "-1"}},
    {"transpose", "transpose", "in axes..."},
    {"fft", "fft", "in n:s axis:axes norm"},
    {"ifft", "fft", "in n:s axis:axes norm", {"inverse", "true"}},
    {"rfft", "rfft", "in n:s axis:axes norm"},
    {"irfft", "irfft", "in n:s axis:axes norm"},
    {"fft2", "fft", "in s axes norm", {0}, {"axes", "[-2, -1]"}},
    {"ifft2", "fft", "in s axes norm", {"inverse", "true"}, {"axes", "[-2, -1]"}},
    {"rfft2", "rfft", "in s axes norm", {0}, {"axes", "[-2, -1]"}},
    {"irfft2", "irfft", "in s axes norm", {0}, {"axes", "[-2, -1]"}},
    {"fftn", "fft", "in s axes norm", {"any_axes", "true"}, {"axes", "[]"}},
    {"ifftn", "fft", "in s axes norm", {"any_axes", "true", "inverse", "true"}, {"axes", "[]"}},
    {"rfftn", "rfft", "in s axes norm", {"any_axes", "true"}, {"axes", "[]"}},
    {"irfftn", "irfft", "in s axes norm", {"any_axes", "true"}, {"axes", "[]"}},
    {"fftconvolve", "convolve", "in weights mode", {"method", "fft"}},
    {"ifftshift", "fftshift", "in axes", {"inverse", "true"}},
    {"lfilter", "lfilter", "b a x:in axis zi"},
    {"sosfilt", "sosfilt", "sos x:in axis zi"},
    {"gaussian_filter", "gaussian", "in sigma"},
    {"median_filter", "median", "in size"},
    {"minimum_filter", "minimum", "in size"},
    {"maximum_filter", "maximum", "in size"},
    /* These mean what they do in NumPy, and the filters only with the keyword `size`. */
    {"median", "quantile", "in axis", {"q", "0.5"}},
    {"median", "median", "in"},
    {"minimum", "minimum", "in"},
    {"maximum", "maximum", "in"},
    {NULL},
};
