/* NumPy's equal bins. Edges are worked out as f64, and then rounded to the data's float type. */

/* mr_fma() rounds the product, where a plain one might be contracted into the sum. */
MR_FUNCTION f64 histogram_edge(int edge, int bins, f64 low, f64 high)
{
    return edge == bins ? high : mr_fma((f64)edge, (high - low) / bins, (f64)0) + low;
}

/* The bin of `x`, or -1. Rounding may put the first guess one off. */
#define HISTOGRAM_BIN(real)                                                                        \
    MR_FUNCTION int histogram_bin_##real(real x, int bins, f64 low, f64 high)                      \
    {                                                                                              \
        const f64 place = ((f64)x - low) * (bins / (high - low));                                  \
        const bool inside = x >= (real)low && x <= (real)high;                                     \
        const int guess = inside && place > 0 ? (place < bins ? (int)place : bins - 1) : 0;        \
        const bool under = x < (real)histogram_edge(guess, bins, low, high);                       \
        const bool over = x >= (real)histogram_edge(guess + 1, bins, low, high);                   \
        return !inside ? -1 : under ? guess - 1 : guess + (over && guess + 1 < bins);              \
    }
HISTOGRAM_BIN(f32)
HISTOGRAM_BIN(f64)
