/* Numbering the elements of an array. */
#include "flat_index.h"

mr_value *flat_index(mr_unit *unit, mr_shape shape, unsigned axes)
{
    mr_value *index = NULL;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1))
            continue;
        mr_value *along = mr_coordinate(unit, shape, axis);
        mr_value *extent = mr_literal_integer(unit, shape.extent[axis]);
        index = index ? MR_EXPR(unit, "a * b + c", index, extent, along) : along;
    }
    return index ? index : mr_literal_integer(unit, 0);
}
