/* Element types and shapes. */
#include <glib.h>
#include <inttypes.h>
#include <millrace/types.h>

static const struct {
    const char *name;
    size_t size;
} types[MR_TYPE_COUNT] = {
    [MR_BOOL] = {"bool", 1}, [MR_U8] = {"u8", 1},      [MR_I8] = {"i8", 1},   [MR_U16] = {"u16", 2},
    [MR_I16] = {"i16", 2},   [MR_U32] = {"u32", 4},    [MR_I32] = {"i32", 4}, [MR_U64] = {"u64", 8},
    [MR_I64] = {"i64", 8},   [MR_F16] = {"f16", 2},    [MR_F32] = {"f32", 4}, [MR_F64] = {"f64", 8},
    [MR_C64] = {"c64", 8},   [MR_C128] = {"c128", 16},
};

const char *mr_type_name(mr_type type)
{
    return types[type].name;
}

bool mr_type_parse(const char *name, mr_type *type)
{
    for (int candidate = 0; candidate < MR_TYPE_COUNT; candidate++) {
        if (g_ascii_strcasecmp(name, types[candidate].name) == 0) {
            *type = (mr_type)candidate;
            return true;
        }
    }
    return false;
}

size_t mr_type_size(mr_type type)
{
    return types[type].size;
}

bool mr_type_is_integer(mr_type type)
{
    return type <= MR_I64;
}

bool mr_type_is_complex(mr_type type)
{
    return type >= MR_C64;
}

mr_type mr_type_inexact(mr_type type)
{
    return type < MR_F32 ? MR_F32 : type;
}

mr_type mr_type_real(mr_type type)
{
    return type == MR_F64 || type == MR_C128 ? MR_F64 : MR_F32;
}

mr_type mr_type_complex(mr_type type)
{
    return mr_type_real(type) == MR_F64 ? MR_C128 : MR_C64;
}

int64_t mr_shape_count(mr_shape shape)
{
    /* An empty array's other extents are held to the limit too, so that no span overflows. */
    int64_t bound = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t extent = shape.extent[axis];
        if (extent < 0 || extent > MR_MAX_ELEMENTS / bound)
            return -1;
        bound *= MAX(extent, 1);
    }
    return mr_shape_span(shape, 0, shape.rank);
}

int64_t mr_shape_span(mr_shape shape, int first, int end)
{
    int64_t span = 1;
    for (int axis = first; axis < end; axis++)
        span *= shape.extent[axis];
    return span;
}

bool mr_shape_equal(mr_shape a, mr_shape b)
{
    return a.rank == b.rank && memcmp(a.extent, b.extent, a.rank * sizeof(int64_t)) == 0;
}

bool mr_shape_broadcast(mr_shape a, mr_shape b, mr_shape *result)
{
    mr_shape longer = a.rank >= b.rank ? a : b;
    mr_shape shorter = a.rank >= b.rank ? b : a;
    for (int axis = 0; axis < shorter.rank; axis++) {
        int64_t *extent = &longer.extent[longer.rank - shorter.rank + axis];
        if (*extent == 1)
            *extent = shorter.extent[axis];
        else if (shorter.extent[axis] != 1 && shorter.extent[axis] != *extent)
            return false;
    }
    *result = longer;
    return true;
}

mr_short_text mr_shape_text(mr_shape shape)
{
    mr_short_text result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        used += g_snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                           axis ? ", " : "", shape.extent[axis]);
    result.text[used] = ']';
    return result;
}
