/* The unit `phantom`: a test object for tomography, as a formula of the coordinates. */
#include <millrace/unit.h>

#include "kernels/phantom.h"

/* From -1 to 1 along an axis, with 0 where `project` has the rotation axis. */
static mr_value *position(mr_unit *unit, mr_shape shape, int axis)
{
    if (axis < 0)
        return mr_literal(unit, 0);
    return MR_EXPR(unit, "(a - b // 2) / (b / 2)", mr_coordinate(unit, shape, axis),
                   mr_literal_integer(unit, shape.extent[axis]));
}

static void define_phantom(mr_unit *unit)
{
    const mr_shape shape = mr_shape_of(unit, "shape");
    const mr_type type = mr_dtype(unit, "dtype");
    if (shape.rank != 2 && shape.rank != 3)
        mr_fail_at(unit, "shape", "a phantom has two or three axes, as in [256, 256]");
    else if (type != MR_F32 && type != MR_F64)
        mr_fail_at(unit, "dtype", "a phantom is f32 or f64");
    if (mr_failed(unit))
        return;
    mr_value *x = position(unit, shape, shape.rank - 1), *y = position(unit, shape, shape.rank - 2);
    mr_value *z = position(unit, shape, shape.rank - 3);
    mr_value *tenths = mr_formula(unit, type, "return phantom_tenths(a, -b, c);", phantom_source,
                                  MR_VALUES(x, y, z));
    mr_output(unit, "out", MR_EXPR(unit, "a / 10", tenths));
}

const mr_unit_type phantom_unit = {
    .name = "phantom",
    .help = "The Shepp-Logan head phantom, with Toft's contrasts from 0 to 1. It is stretched to "
            "fill the shape. The middle slice of a volume is the flat phantom.",
    .attributes =
        (const mr_attribute[]){
            {"shape", MR_INTEGERS, "[rows, columns], or [slices, rows, columns].", .range = "1.."},
            {"dtype", MR_DTYPE, "f32 or f64.", .fallback = "f32"},
            {"out", MR_OUTPUT, "The phantom."},
            {NULL},
        },
    .define = define_phantom,
};
