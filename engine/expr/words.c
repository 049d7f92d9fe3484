/* The numbers, names and parameters in an expression's text. */
#include "engine/expr/expression.h"

#include <errno.h>
#include <math.h>

size_t expression_number(const char *text, element *number)
{
    if (!g_ascii_isdigit(text[text[0] == '.']))
        return 0;
    char *end, *integer_end;
    const double real = g_ascii_strtod(text, &end);
    const bool is_hexadecimal = text[0] == '0' && g_ascii_tolower(text[1]) == 'x';
    errno = 0;
    const uint64_t integer = g_ascii_strtoull(text, &integer_end, is_hexadecimal ? 16 : 10);
    if (g_ascii_tolower(*end) == 'j') {
        *number = element_number(MR_C64, __builtin_complex(0.0, real));
        return end + 1 - text;
    }
    const bool is_integer = integer_end == end && errno == 0;
    *number = is_integer ? element_integer(integer > INT64_MAX ? MR_U64 : MR_I64, (int64_t)integer)
                         : element_number(MR_F32, real);
    return end - text;
}

size_t expression_name_length(const char *text)
{
    for (const char *end = text;; end = g_utf8_next_char(end)) {
        const gunichar letter = g_utf8_get_char_validated(end, -1);
        const bool is_letter = g_unichar_validate(letter) && g_unichar_isalpha(letter);
        if (!is_letter && *end != '_' && !(end > text && g_ascii_isdigit(*end)))
            return end - text;
    }
}

size_t expression_parameter(const char *text, char **name)
{
    if (*text != '$')
        return 0;
    const size_t braces = text[1] == '{';
    const char *start = text + 1 + braces;
    const size_t length = expression_name_length(start);
    if (!length || (braces && start[length] != '}'))
        return 0;
    *name = g_strndup(start, length);
    return 1 + length + 2 * braces;
}

bool expression_constant(const char *name, element *value)
{
    if (g_ascii_strcasecmp(name, "true") == 0 || g_ascii_strcasecmp(name, "false") == 0)
        *value = element_integer(MR_BOOL, g_ascii_tolower(name[0]) == 't');
    else if (strcmp(name, "pi") == 0)
        *value = element_number(MR_F32, G_PI);
    else if (g_ascii_strcasecmp(name, "inf") == 0 || g_ascii_strcasecmp(name, "nan") == 0)
        *value = element_number(MR_F32, g_ascii_tolower(name[0]) == 'i' ? INFINITY : NAN);
    else
        return false;
    return true;
}

bool expression_reserves(const char *name)
{
    return g_strv_contains((const char *[]){"and", "or", "not", "pi", "true", "false", NULL}, name);
}
