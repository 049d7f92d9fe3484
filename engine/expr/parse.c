/* Parsing the text of an expression, with Python's precedence. */
#include "engine/expr/expression.h"

#include <errno.h>
#include <math.h>

typedef struct {
    mr_unit *unit;
    expression *result;
    const char *next;
    position where; /* of `next` */
    bool is_verbatim;
    int depth;
} parser;

/* From the loosest to the tightest. */
typedef enum { OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN } level;

static bool parse_level(parser *self, level at);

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

/* Moves past `length` bytes, and the spaces after them. */
static void advance(parser *self, size_t length)
{
    const char *end = self->next + length;
    while (g_ascii_isspace(*end))
        end++;
    if (self->is_verbatim)
        self->where.column += (int)g_utf8_strlen(self->next, end - self->next);
    self->next = end;
}

static bool comes(const parser *self, const char *token)
{
    const size_t length = strlen(token);
    return strncmp(self->next, token, length) == 0 &&
           (!g_ascii_isalpha(token[0]) || expression_name_length(self->next) == length);
}

static bool take(parser *self, const char *token)
{
    const bool found = comes(self, token);
    if (found)
        advance(self, strlen(token));
    return found;
}

static const char *hint_for(const parser *self)
{
    static const char *const hints[][2] = {
        {"^", "; a power is written **"},
        {"&", "; write `and`"},
        {"|", "; write `or`"},
        {"!", "; write `not`"},
        {"~", "; write `not`"},
        {"=", "; equality is written =="},
        {"@", "; a matrix product is a `matmul` unit"},
        {"[", "; parts of an array come from a `slice` or a `take` unit"},
        {"if", "; write where(condition, a, b)"},
        {"?", "; write where(condition, a, b)"},
        {"AND", "; write `and`"},
        {"OR", "; write `or`"},
        {"(", "; a product needs its *, and a function's name no prefix such as `np.`"},
        {"#", "; a comment needs a space before its #"},
        {",", "; a list needs [brackets], and a fraction a decimal point"},
    };
    for (size_t place = 0; place < G_N_ELEMENTS(hints); place++)
        if (comes(self, hints[place][0]))
            return hints[place][1];
    if ((unsigned char)*self->next > 0x7f && !expression_name_length(self->next))
        return "; this is a typographic sign or space, as in text copied from a document: type "
               "the plain one";
    return "";
}

static bool expected(parser *self, const char *what)
{
    if (!*self->next)
        return unit_fail_at(self->unit, self->where, "expected %s, but the expression ends", what);
    g_autofree char *start = g_strndup(self->next, MIN(strcspn(self->next, "\n"), 24));
    g_autofree char *shown = g_utf8_make_valid(start, -1);
    return unit_fail_at(self->unit, self->where, "expected %s at '%s'%s", what, shown,
                        hint_for(self));
}

static bool add_call(parser *self, term_kind kind, const char *name, int count, position where)
{
    return expression_add(self->unit, self->result,
                          (term){kind, count, where, .function = function_find(name)});
}

static bool parse_nested(parser *self, level at)
{
    if (self->depth == EXPRESSION_MAX_DEPTH)
        return unit_fail_at(self->unit, self->where, "the expression nests more than %d deep",
                            EXPRESSION_MAX_DEPTH);
    self->depth++;
    const bool parsed = parse_level(self, at);
    self->depth--;
    return parsed;
}

/* Gives the number of items before the closing bracket, or -1. */
static int parse_items(parser *self, const char *closing)
{
    int count = 0;
    for (; !take(self, closing); count++) {
        if (!parse_nested(self, OR))
            return -1;
        if (!take(self, ",") && !comes(self, closing)) {
            expected(self, *closing == ')' ? "',' or ')'" : "',' or ']'");
            return -1;
        }
    }
    return count;
}

static char *take_name(parser *self)
{
    const size_t length = expression_name_length(self->next);
    char *name = length ? g_strndup(self->next, length) : NULL;
    advance(self, length);
    return name;
}

static bool parse_call(parser *self, const char *name, position where)
{
    const function *called = function_find(name);
    if (!called) {
        static const char *const reductions[] = {"sum",    "mean",   "std", "var",
                                                 "argmin", "argmax", NULL};
        nearest_name search = {.wanted = name};
        function_offer_names(&search);
        return unit_fail_at(self->unit, where, "there is no function '%s'%s", name,
                            g_strv_contains(reductions, name) ? "; use a `reduce` unit"
                                                              : nearest_hint(&search).text);
    }
    const int count = parse_items(self, ")");
    const position outer = self->unit->where;
    self->unit->where = where;
    const bool fits = count >= 0 && function_accepts(self->unit, called, count);
    self->unit->where = outer;
    return fits && add_call(self, TERM_CALL, name, count, where);
}

static bool parse_name(parser *self)
{
    const position where = self->where;
    g_autofree char *name = take_name(self);
    g_autofree char *port = NULL;
    if (take(self, "("))
        return parse_call(self, name, where);
    if (take(self, ".")) {
        port = take_name(self);
        if (!port)
            return expected(self, "the name of an output");
    }
    return expression_add(self->unit, self->result,
                          (term){TERM_NAME, 0, where, .name = name, .port = port});
}

static bool parse_parameter(parser *self, position where)
{
    g_autofree char *name = NULL;
    const size_t length = expression_parameter(self->next, &name);
    if (!length)
        return expected(self, "$name or ${name}");
    advance(self, length);
    return expression_add(self->unit, self->result, (term){TERM_PARAMETER, 0, where, .name = name});
}

static bool parse_operand(parser *self)
{
    const position where = self->where;
    element number;
    const size_t length = expression_number(self->next, &number);
    if (length) {
        advance(self, length);
        return expression_add(self->unit, self->result,
                              (term){TERM_LITERAL, 0, where, .literal = number});
    }
    if (take(self, "("))
        return parse_nested(self, OR) && (take(self, ")") || expected(self, "')'"));
    if (take(self, "[")) {
        const int count = parse_items(self, "]");
        return count >= 0 &&
               expression_add(self->unit, self->result, (term){TERM_LIST, count, where});
    }
    if (comes(self, "$"))
        return parse_parameter(self, where);
    if (comes(self, ".inf") || comes(self, ".nan")) /* as YAML spells them */
        advance(self, 1);
    if (expression_name_length(self->next) && !comes(self, "and") && !comes(self, "or") &&
        !comes(self, "not"))
        return parse_name(self);
    return expected(self, "a value");
}

static bool parse_sign(parser *self)
{
    position where = self->where;
    if (take(self, "-"))
        return parse_nested(self, SIGN) && add_call(self, TERM_CALL, "neg", 1, where);
    if (take(self, "+"))
        return parse_nested(self, SIGN);
    if (!parse_operand(self))
        return false;
    where = self->where;
    return !take(self, "**") ||
           (parse_nested(self, SIGN) && add_call(self, TERM_CALL, "**", 2, where));
}

static const char *coming_operator(const parser *self, level at)
{
    static const char *const signs[SIGN][7] = {
        [OR] = {"or"},
        [AND] = {"and"},
        [COMPARISON] = {"<=", ">=", "==", "!=", "<", ">"},
        [SUM] = {"+", "-"},
        [PRODUCT] = {"//", "/", "*", "%"},
    };
    for (const char *const *sign = signs[at]; *sign; sign++)
        if (comes(self, *sign))
            return *sign;
    return NULL;
}

static bool parse_level(parser *self, level at)
{
    position where = self->where;
    if (at == SIGN)
        return parse_sign(self);
    if (at == NOT && take(self, "not"))
        return parse_nested(self, NOT) && add_call(self, TERM_CALL, "not", 1, where);
    bool parsed = parse_level(self, at + 1);
    int links = 0;
    for (const char *sign; parsed && (sign = coming_operator(self, at));) {
        where = self->where;
        take(self, sign);
        parsed = parse_level(self, at + 1);
        const bool is_link = at == COMPARISON && coming_operator(self, at);
        links += is_link;
        parsed = parsed && add_call(self, is_link ? TERM_LINK : TERM_CALL, sign, 2, where);
    }
    for (; parsed && links; links--)
        parsed = add_call(self, TERM_CALL, "and", 2, where);
    return parsed;
}

bool expression_parse(mr_unit *unit, expression *self, const char *text, position start,
                      bool is_verbatim)
{
    parser state = {unit, self, text, start, is_verbatim};
    advance(&state, 0);
    return parse_level(&state, OR) && (!*state.next || expected(&state, "an operator"));
}
