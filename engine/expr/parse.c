/* Parsing the operators of an expression, with Python's precedence. */
#include "engine/expr/parser.h"

/* From the loosest to the tightest. */
typedef enum {
    OR,
    AND,
    NOT,
    COMPARISON,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    SHIFT,
    SUM,
    PRODUCT,
    SIGN
} level;

static bool parse_level(parser *self, level at);

parser_mark parser_here(const parser *self)
{
    return (parser_mark){self->next, self->where,
                         self->result->terms ? self->result->terms->len : 0};
}

argument parser_since(const parser *self, parser_mark start)
{
    return (argument){start.text, self->end - start.text, start.where};
}

void parser_advance(parser *self, size_t length)
{
    const char *end = self->end = self->next + length;
    while (g_ascii_isspace(*end))
        end++;
    for (; self->is_verbatim && self->next < end; self->next = g_utf8_next_char(self->next)) {
        self->where.line += *self->next == '\n';
        self->where.column = *self->next == '\n' ? 1 : self->where.column + 1;
    }
    self->next = end;
}

bool parser_comes(const parser *self, const char *token)
{
    const size_t length = strlen(token);
    return strncmp(self->next, token, length) == 0 &&
           (!g_ascii_isalpha(token[0]) || expression_name_length(self->next) == length);
}

bool parser_take(parser *self, const char *token)
{
    const bool found = parser_comes(self, token);
    if (found)
        parser_advance(self, strlen(token));
    return found;
}

char *parser_take_name(parser *self)
{
    const size_t length = expression_name_length(self->next);
    char *name = length ? g_strndup(self->next, length) : NULL;
    if (name)
        parser_advance(self, length);
    return name;
}

static const char *hint_for(const parser *self)
{
    static const char *const hints[][2] = {
        {"&", "; write `and`, or one &"},
        {"|", "; write `or`, or one |"},
        {"!", "; write `not`"},
        {"=", "; equality is written =="},
        {"if", "; write where(condition, a, b)"},
        {"?", "; write where(condition, a, b)"},
        {"AND", "; write `and`"},
        {"OR", "; write `or`"},
        {"(", "; a product needs its *"},
        {"#", "; a comment needs a space before its #"},
        {",", "; a list needs [brackets], and a fraction a decimal point"},
    };
    for (size_t place = 0; place < G_N_ELEMENTS(hints); place++)
        if (parser_comes(self, hints[place][0]))
            return hints[place][1];
    if ((unsigned char)*self->next > 0x7f && !expression_name_length(self->next))
        return "; this is a typographic sign or space, as in text copied from a document: type "
               "the plain one";
    return self->text_may_come ? "; text, such as a path, goes in 'quotes'" : "";
}

bool parser_expected(parser *self, const char *what)
{
    if (!*self->next)
        return unit_fail_at(self->unit, self->where, "expected %s, but the expression ends", what);
    g_autofree char *start = g_strndup(self->next, MIN(strcspn(self->next, "\r\n"), 24));
    g_autofree char *shown = g_utf8_make_valid(start, -1);
    return unit_fail_at(self->unit, self->where, "expected %s at '%s'%s", what, shown,
                        hint_for(self));
}

bool parser_too_deep(parser *self, position where)
{
    return unit_fail_at(self->unit, where, "the expression nests more than %d deep",
                        EXPRESSION_MAX_DEPTH);
}

static bool add_call(parser *self, term_kind kind, const char *name, int count, position where)
{
    return expression_add(self->unit, self->result,
                          (term){kind, count, where, .function = function_find(name)});
}

static bool parse_nested(parser *self, level at)
{
    if (self->depth == EXPRESSION_MAX_DEPTH)
        return parser_too_deep(self, self->where);
    self->depth++;
    const bool parsed = parse_level(self, at);
    self->depth--;
    return parsed;
}

bool parse_inner(parser *self)
{
    return parse_nested(self, OR);
}

static bool parse_sign(parser *self)
{
    position where = self->where;
    if (parser_take(self, "-"))
        return parse_nested(self, SIGN) && add_call(self, TERM_CALL, "neg", 1, where);
    if (parser_take(self, "~"))
        return parse_nested(self, SIGN) && add_call(self, TERM_CALL, "~", 1, where);
    if (parser_take(self, "+"))
        return parse_nested(self, SIGN);
    if (!parse_postfix(self))
        return false;
    where = self->where;
    return !parser_take(self, "**") ||
           (parse_nested(self, SIGN) && add_call(self, TERM_CALL, "**", 2, where));
}

static const char *coming_operator(const parser *self, level at)
{
    static const char *const signs[SIGN][7] = {
        [OR] = {"or"},
        [AND] = {"and"},
        [COMPARISON] = {"<=", ">=", "==", "!=", "<", ">"},
        [BIT_OR] = {"|"},
        [BIT_XOR] = {"^"},
        [BIT_AND] = {"&"},
        [SHIFT] = {"<<", ">>"},
        [SUM] = {"+", "-"},
        [PRODUCT] = {"//", "/", "*", "%", "@"},
    };
    for (const char *const *sign = signs[at]; *sign; sign++)
        if (parser_comes(self, *sign))
            return *sign;
    return NULL;
}

/* An operator that is no function is a unit's, and its operands are that one's arguments. */
static bool add_unit_operator(parser *self, const char *sign, position where, parser_mark start,
                              const argument operands[2])
{
    g_autoptr(GArray) arguments = arguments_new();
    return parser_add_unit(self, start, sign, where, g_array_append_vals(arguments, operands, 2));
}

static bool parse_level(parser *self, level at)
{
    const parser_mark start = parser_here(self);
    position where = self->where;
    if (at == SIGN)
        return parse_sign(self);
    if (at == NOT && parser_take(self, "not"))
        return parse_nested(self, NOT) && add_call(self, TERM_CALL, "not", 1, where);
    bool parsed = parse_level(self, at + 1);
    int links = 0;
    for (const char *sign; parsed && (sign = coming_operator(self, at));) {
        const argument left = parser_since(self, start);
        where = self->where;
        parser_take(self, sign);
        const parser_mark right = parser_here(self);
        if (!parse_level(self, at + 1))
            return false;
        const bool is_link = at == COMPARISON && coming_operator(self, at);
        if (is_link && self->bits_end == self->end)
            return unit_fail_at(
                self->unit, right.where,
                "& and | bind tighter than a comparison, so write (a > 0) & (b > 0)");
        if (at >= BIT_OR && at <= BIT_AND)
            self->bits_end = self->end;
        links += is_link;
        parsed = function_find(sign)
                     ? add_call(self, is_link ? TERM_LINK : TERM_CALL, sign, 2, where)
                     : add_unit_operator(self, sign, where, start,
                                         (argument[]){left, parser_since(self, right)});
    }
    for (; parsed && links; links--)
        parsed = add_call(self, TERM_CALL, "and", 2, where);
    return parsed;
}

bool expression_parse(mr_unit *unit, expression *self, const char *text, position start,
                      bool is_verbatim)
{
    parser state = {unit, self, text, start, is_verbatim};
    parser_advance(&state, 0);
    const bool parsed = parse_level(&state, OR);
    g_clear_pointer(&state.list.items, g_array_unref);
    return parsed && (!*state.next || parser_expected(&state, "an operator"));
}
