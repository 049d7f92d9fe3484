/* The unit `paganin`: phase retrieval from one distance, for an object of one material (Paganin,
 * Mayo, Gureyev, Miller and Wilkins 2002). */
#include "units/tomography/paganin.h"

#include "units/fourier/fourier.h"
#include "units/tomography/geometry.h"

#include <math.h>

#define KEV_METRES 1.239841984e-9 /* a photon's energy times its wavelength */

double paganin_decay(mr_unit *unit, double pixel_size, double distance, double energy)
{
    if (!(pixel_size > 0 && energy > 0)) {
        const char *name = pixel_size > 0 ? "energy" : "pixel_size";
        mr_fail_at(unit, name, "'%s' must be above zero", name);
        return 0;
    }
    const double area = KEV_METRES / energy * distance * mr_real(unit, "delta_beta");
    return sqrt(area / (4 * G_PI)) / pixel_size;
}

int64_t paganin_reach(double decay, int64_t most)
{
    return (int64_t)fmin(8 * decay + 8, (double)most);
}

mr_value *paganin(mr_unit *unit, mr_value *value, double decay)
{
    if (mr_failed(unit))
        return NULL;
    const mr_shape shape = mr_value_shape(value);
    const mr_type type = mr_value_type(value);
    if (mr_shape_count(shape) == 0)
        return value;
    int64_t before[MR_MAX_RANK];
    mr_value *divisor = mr_literal(unit, 1);
    for (int axis = shape.rank - 1; axis >= shape.rank - 2; axis--) {
        /* The margins keep opposite edges from blurring into each other. */
        const int64_t length = shape.extent[axis];
        const int64_t period = fourier_fast_length(length + 2 * paganin_reach(decay, length));
        before[axis] = (period - length) / 2;
        value = mr_pad(unit, value, axis, before[axis], period - length - before[axis], MR_NEAREST);
        value = fourier_transform(unit, value, axis, false);
        if (!value)
            return NULL;
        mr_value *k = MR_EXPR(unit, "min(a, b - a) * c",
                              mr_cast(unit, mr_coordinate(unit, mr_value_shape(value), axis), type),
                              mr_literal_integer(unit, period),
                              mr_literal(unit, decay * 2 * G_PI / (double)period));
        divisor = MR_EXPR(unit, "a + b * b", divisor, k);
    }
    value = MR_EXPR(unit, "a * (1 / b)", value, divisor);
    for (int axis = shape.rank - 2; axis < shape.rank; axis++)
        value = mr_slice(unit, fourier_transform(unit, value, axis, true), axis, before[axis], 1,
                         shape.extent[axis]);
    return MR_EXPR(unit, "real(a)", value);
}

static void define_paganin(mr_unit *unit)
{
    mr_value *value = real_input(unit, "in", 2, "[..., rows, columns]");
    const double decay = paganin_decay(unit, mr_real(unit, "pixel_size"), mr_real(unit, "distance"),
                                       mr_real(unit, "energy"));
    mr_output(unit, "out", paganin(unit, value, decay));
}

const mr_unit_type paganin_unit = {
    .name = "paganin",
    .help = "Paganin's phase retrieval: turns the fringes of a projection into contrast. It gives "
            "the transmission just behind the object, so -log() follows as usual, and is the "
            "thickness times the attenuation coefficient. Edge pixels are repeated outwards. A NaN "
            "spoils its whole projection.",
    .attributes =
        (const mr_attribute[]){
            {"in", MR_INPUT, "Flat-field corrected projections: [..., rows, columns]."},
            {"pixel_size", MR_REAL, "A pixel's side at the object, in metres.", .range = "0.."},
            {"distance", MR_REAL,
             "From the object to the detector, in metres. In a cone beam, divide it by the "
             "magnification.",
             .range = "0.."},
            {"energy", MR_REAL, "The photon energy, in keV.", .range = "0.."},
            {"delta_beta", MR_REAL,
             "The material's delta / beta, where its refractive index is 1 - delta + i beta. More "
             "smooths more.",
             .range = "0.."},
            {"out", MR_OUTPUT, "The transmission, as floats."},
            {NULL},
        },
    .define = define_paganin,
};
