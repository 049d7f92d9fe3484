/* What one cell of a table holds. */
#include "units/io/csv/common.h"

#include <math.h>

#define DIGITS "0123456789"
#define MINUS_SIGN "\u2212"

static bool is_word(const char *text, double *value)
{
    static const char *const words[] = {"true", "false", "n/a", "#n/a", "null"};
    char *end;
    *value = g_ascii_strtod(text, &end);
    if (!*end && !strpbrk(text, DIGITS)) /* NaN and infinity, as C spells them */
        return true;
    for (size_t place = 0; place < G_N_ELEMENTS(words); place++) {
        *value = place < 2 ? (double)(place == 0) : NAN;
        if (g_ascii_strcasecmp(text, words[place]) == 0)
            return true;
    }
    return g_str_equal(text, "NA") || g_str_equal(text, "na"); /* and not sodium */
}

/* The length of what parts thousands here, or 0. A plain space parts columns. */
static size_t group_sign_length(const char *text, char mark)
{
    const char *const signs[] = {mark == '.' ? "," : ".", "'", "\u00a0", "\u202f", "\u2019"};
    for (size_t place = 0; *text && *text != mark && place < G_N_ELEMENTS(signs); place++)
        if (g_str_has_prefix(text, signs[place]))
            return strlen(signs[place]);
    return 0;
}

static size_t take_digits(const char **text, GString *plain)
{
    const size_t count = strspn(*text, DIGITS);
    g_string_append_len(plain, *text, (gssize)count);
    *text += count;
    return count;
}

static void take_sign(const char **text, GString *plain)
{
    if (g_str_has_prefix(*text, MINUS_SIGN)) {
        g_string_append_c(plain, '-');
        *text += strlen(MINUS_SIGN);
    } else if (**text == '-' || **text == '+') {
        g_string_append_c(plain, *(*text)++);
    }
}

/* Spells a number as C does. False if it is none with this decimal mark. */
static bool respell(const char *text, char mark, GString *plain)
{
    g_string_truncate(plain, 0);
    take_sign(&text, plain);
    const bool may_group = *text != '0';
    size_t digits = take_digits(&text, plain);
    for (size_t length;
         may_group && digits && digits <= 3 && (length = group_sign_length(text, mark));) {
        text += length;
        if (take_digits(&text, plain) != 3)
            return false;
    }
    if (*text == mark) {
        g_string_append_c(plain, '.');
        text++;
        const size_t decimals = take_digits(&text, plain);
        if (decimals == 0 && mark == ',')
            return false;
        digits += decimals;
    }
    if (*text == 'e' || *text == 'E') {
        g_string_append_c(plain, *text++);
        take_sign(&text, plain);
        if (take_digits(&text, plain) == 0)
            return false;
    }
    return digits > 0 && !*text;
}

static cell_kind text_kind(const char *text)
{
    const bool has_digit = strpbrk(text, DIGITS), is_error = *text == '#' && strpbrk(text, "!?");
    bool has_letter = false;
    for (const char *letter = text; *letter; letter++)
        has_letter = has_letter || g_ascii_isalpha(*letter) || *letter & 0x80;
    if (is_error ||
        (has_digit && (!has_letter || strchr("<>", *text) || g_str_has_prefix(text, "\u2264") ||
                       g_str_has_prefix(text, "\u2265"))))
        return CELL_FIGURE;
    return has_letter && !g_ascii_isdigit(text[strspn(text, "+-.")]) ? CELL_NAME : CELL_TEXT;
}

cell_kind cell_kind_of(const char *text, GString *scratch)
{
    double value;
    const bool with_point = respell(text, '.', scratch);
    if (!strpbrk(text, ".,") && with_point)
        return CELL_PLAIN;
    if (respell(text, ',', scratch))
        return with_point ? CELL_EITHER : CELL_COMMA;
    if (with_point)
        return CELL_POINT;
    return !*text ? CELL_EMPTY : is_word(text, &value) ? CELL_WORD : text_kind(text);
}

double cell_value(const char *text, char mark, GString *scratch)
{
    double value;
    if (respell(text, mark, scratch))
        return g_ascii_strtod(scratch->str, NULL);
    return *text && is_word(text, &value) ? value : NAN;
}
