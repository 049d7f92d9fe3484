/* Reading single elements of host arrays, as numbers and as text. */
#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <millrace/types.h>

size_t mr_array_bytes(const mr_array *array)
{
    return (size_t)mr_shape_count(array->shape) * mr_type_size(array->type);
}

static double half_to_double(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent == 0   ? ldexp(fraction, -24)
                  : exponent < 31 ? ldexp(fraction + 1024, exponent - 25)
                  : fraction      ? NAN
                                  : INFINITY;
    return bits >> 15 ? -size : size;
}

double mr_array_real(const mr_array *array, int64_t index)
{
    const void *data = array->data;
    switch (array->type) {
    case MR_BOOL:
    case MR_U8: return ((const uint8_t *)data)[index];
    case MR_I8: return ((const int8_t *)data)[index];
    case MR_U16: return ((const uint16_t *)data)[index];
    case MR_I16: return ((const int16_t *)data)[index];
    case MR_U32: return ((const uint32_t *)data)[index];
    case MR_I32: return ((const int32_t *)data)[index];
    case MR_U64: return (double)((const uint64_t *)data)[index];
    case MR_I64: return (double)((const int64_t *)data)[index];
    case MR_F16: return half_to_double(((const uint16_t *)data)[index]);
    case MR_F32: return ((const float *)data)[index];
    case MR_F64: return ((const double *)data)[index];
    case MR_C64: return ((const float *)data)[2 * index];
    case MR_C128: return ((const double *)data)[2 * index];
    }
    return NAN;
}

double mr_array_imaginary(const mr_array *array, int64_t index)
{
    if (array->type == MR_C64)
        return ((const float *)array->data)[2 * index + 1];
    return array->type == MR_C128 ? ((const double *)array->data)[2 * index + 1] : 0;
}

static void append_real(mr_short_text *result, double number, bool single)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "nan";
    /* %g drops trailing zeros, so the search can start at the digits that always survive. */
    for (int digits = single ? 6 : 15; digits <= 17 && !isnan(number); digits++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double back = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, number), NULL);
        if ((single ? (double)(float)back : back) == number)
            break;
    }
    g_strlcat(result->text, text, sizeof result->text);
}

mr_short_text mr_array_text(const mr_array *array, int64_t index)
{
    mr_short_text result = {""};
    const size_t room = sizeof result.text;
    const bool single = mr_type_real(array->type) == MR_F32;
    const double real = mr_array_real(array, index);
    if (array->type == MR_BOOL)
        g_strlcpy(result.text, real != 0 ? "true" : "false", room);
    else if (array->type == MR_U64)
        g_snprintf(result.text, room, "%" PRIu64, ((const uint64_t *)array->data)[index]);
    else if (array->type == MR_I64)
        g_snprintf(result.text, room, "%" PRId64, ((const int64_t *)array->data)[index]);
    else if (mr_type_is_integer(array->type))
        g_snprintf(result.text, room, "%" PRId64, (int64_t)real);
    else
        append_real(&result, real, single);
    if (mr_type_is_complex(array->type)) {
        double imaginary = mr_array_imaginary(array, index);
        g_strlcat(result.text, imaginary < 0 ? "-" : "+", room);
        append_real(&result, fabs(imaginary), single);
        g_strlcat(result.text, "j", room);
    }
    return result;
}
