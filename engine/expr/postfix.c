/* Parsing values, and the calls, indices and properties that follow them. */
#include "engine/expr/index.h"
#include "engine/expr/parser.h"

static void clear_argument(void *memory)
{
    g_clear_pointer(&((argument *)memory)->items, g_array_unref);
}

GArray *arguments_new(void)
{
    GArray *arguments = g_array_new(FALSE, FALSE, sizeof(argument));
    g_array_set_clear_func(arguments, clear_argument);
    return arguments;
}

static term *last_term(const parser *self)
{
    return &g_array_index(self->result->terms, term, self->result->terms->len - 1);
}

static bool is_last_list(const parser *self, argument part)
{
    return self->list.text == part.text && self->list.length == part.length;
}

static bool is_none(argument part)
{
    return part.length == 4 && g_str_has_prefix(part.text, "None");
}

static bool parse_argument(parser *self, argument *made)
{
    const parser_mark start = parser_here(self);
    if (!parse_inner(self))
        return false;
    made->text = start.text;
    made->length = self->end - start.text;
    made->where = start.where;
    made->is_none = is_none(*made);
    if (is_last_list(self, *made))
        made->items = g_steal_pointer(&self->list.items);
    made->is_quoted =
        last_term(self)->kind == TERM_TEXT && strchr(start.text + 1, *start.text) == self->end - 1;
    if (made->is_quoted) {
        made->text++;
        made->length -= 2;
        made->where.column += self->is_verbatim;
    }
    return true;
}

/* A name, or any text in quotes, before a lone `=`. Gives an argument that has only that. */
static argument take_keyword(parser *self)
{
    const char *start = self->next;
    const char *closing = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;
    const size_t length = closing ? (size_t)(closing + 1 - start) : expression_name_length(start);
    const char *sign = start + length;
    while (g_ascii_isspace(*sign))
        sign++;
    if (!length || sign[0] != '=' || sign[1] == '=')
        return (argument){0};
    const argument named = {.keyword = closing ? start + 1 : start,
                            .keyword_length = closing ? length - 2 : length,
                            .keyword_where = self->where};
    parser_advance(self, sign + 1 - start);
    return named;
}

/* Up to the closing bracket. `has_keywords` is NULL where there may be none. */
static bool parse_items(parser *self, const char *closing, GArray *items, bool *has_keywords)
{
    while (!parser_take(self, closing)) {
        argument item = has_keywords ? take_keyword(self) : (argument){0};
        if (has_keywords && *has_keywords && !item.keyword && *self->next)
            return unit_fail_at(self->unit, self->where,
                                "an argument without a keyword cannot follow one that has one");
        if (has_keywords && item.keyword)
            *has_keywords = true;
        if (!parse_argument(self, &item))
            return false;
        g_array_append_val(items, item);
        if (!parser_take(self, ",") && !parser_comes(self, closing))
            return parser_expected(self, *closing == ')' ? "',' or ')'" : "',' or ']'");
    }
    return true;
}

/* After the opening bracket. Round ones make a list only if they are empty or hold a comma. */
static bool parse_list(parser *self, parser_mark start, const char *closing)
{
    g_autoptr(GArray) items = arguments_new();
    if (!parse_items(self, closing, items, NULL))
        return false;
    const char *last = self->end - 2;
    while (g_ascii_isspace(*last))
        last--;
    if (*closing == ')' && items->len == 1 && *last != ',')
        return true;
    clear_argument(&self->list);
    self->list = parser_since(self, start);
    self->list.items = g_array_ref(items);
    return expression_add(self->unit, self->result,
                          (term){TERM_LIST, (int)items->len, start.where});
}

bool parser_add_unit(parser *self, parser_mark start, const char *name, position where,
                     GArray *arguments)
{
    GArray *terms = self->result->terms;
    int height = 0;
    for (guint place = start.term_count; terms && place < terms->len; place++) {
        const term *each = &g_array_index(terms, term, place);
        height = MAX(height, each->kind == TERM_UNIT ? each->call->height : 0);
    }
    if (height == EXPRESSION_MAX_DEPTH)
        return parser_too_deep(self, where);
    if (terms)
        g_array_set_size(terms, start.term_count);
    unit_call *call = g_new(unit_call, 1);
    *call = (unit_call){g_array_ref(arguments), self->is_verbatim, height + 1};
    return expression_add(self->unit, self->result,
                          (term){TERM_UNIT, 0, where, .name = name, .call = call});
}

/* After the opening bracket. The value before a method is its first argument. */
static bool parse_call(parser *self, parser_mark start, const char *name, position where,
                       const argument *receiver)
{
    /* x.max(0) names an axis. */
    const bool reduces = receiver && (g_str_equal(name, "min") || g_str_equal(name, "max"));
    const function *called = reduces ? NULL : function_find(name);
    g_autoptr(GArray) arguments = g_array_append_vals(arguments_new(), receiver, receiver != NULL);
    const bool text_could_come = self->text_may_come;
    bool has_keywords = false;
    self->text_may_come = !called;
    if (!parse_items(self, ")", arguments, &has_keywords))
        return false;
    self->text_may_come = text_could_come;
    const int count = (int)arguments->len;
    if (called && !has_keywords && count == function_count(called))
        return expression_add(self->unit, self->result,
                              (term){TERM_CALL, count, where, .function = called});
    return parser_add_unit(self, start, name, where, arguments);
}

static bool parse_name(parser *self, parser_mark start)
{
    g_autofree char *name = parser_take_name(self);
    if (parser_take(self, "("))
        return parse_call(self, start, name, start.where, NULL);
    return expression_add(self->unit, self->result,
                          (term){TERM_NAME, 0, start.where, .name = name});
}

static bool parse_parameter(parser *self, position where)
{
    g_autofree char *name = NULL;
    const size_t length = expression_parameter(self->next, &name);
    if (!length)
        return parser_expected(self, "$name or ${name}");
    parser_advance(self, length);
    return expression_add(self->unit, self->result, (term){TERM_PARAMETER, 0, where, .name = name});
}

static bool parse_text(parser *self, position where)
{
    const char *closing = strchr(self->next + 1, *self->next);
    if (!closing)
        return unit_fail_at(self->unit, where, "this quote is not closed");
    parser_advance(self, closing + 1 - self->next);
    return expression_add(self->unit, self->result, (term){TERM_TEXT, 0, where});
}

static bool parse_value(parser *self)
{
    const parser_mark start = parser_here(self);
    element number;
    const size_t length = expression_number(self->next, &number);
    if (length) {
        parser_advance(self, length);
        return expression_add(self->unit, self->result,
                              (term){TERM_LITERAL, 0, start.where, .literal = number});
    }
    if (parser_take(self, "(") || parser_take(self, "["))
        return parse_list(self, start, *start.text == '(' ? ")" : "]");
    if (parser_comes(self, "$"))
        return parse_parameter(self, start.where);
    if (parser_comes(self, "'") || parser_comes(self, "\""))
        return parse_text(self, start.where);
    if (parser_comes(self, ".inf") || parser_comes(self, ".nan")) /* as YAML spells them */
        parser_advance(self, 1);
    if (expression_name_length(self->next) && !parser_comes(self, "and") &&
        !parser_comes(self, "or") && !parser_comes(self, "not"))
        return parse_name(self, start);
    return parser_expected(self, "a value");
}

static bool ends_subscript(const parser *self)
{
    return parser_comes(self, ",") || parser_comes(self, "]");
}

/* Gives its letter, and adds to `count` the operands that it leaves. 0 on failure. */
static char parse_subscript(parser *self, int *count)
{
    if (parser_take(self, "..."))
        return SUBSCRIPT_ELLIPSIS;
    const bool starts_with_none = parser_comes(self, "None") || parser_comes(self, "newaxis");
    int given = 0, field = 0;
    do {
        const bool is_left_out = parser_take(self, "None") || parser_take(self, "newaxis") ||
                                 parser_comes(self, ":") || (field && ends_subscript(self));
        if (!is_left_out && !parse_inner(self))
            return 0;
        given |= !is_left_out << field;
        *count += !is_left_out;
    } while (++field < 3 && parser_take(self, ":"));
    if (field > 1)
        return (char)(SUBSCRIPT_RANGE + given);
    return starts_with_none ? SUBSCRIPT_NEW_AXIS : SUBSCRIPT_INDEX;
}

/* After the opening bracket. */
static bool parse_index(parser *self, position where)
{
    const parser_mark start = parser_here(self);
    g_autoptr(GString) subscripts = g_string_new(NULL);
    int count = 1;
    do {
        const char letter = parse_subscript(self, &count);
        if (!letter)
            return false;
        g_string_append_c(subscripts, letter);
        /* NumPy reads such a tuple as an index for each axis, and a list as several for one. */
        if (*start.text == '(' && parser_comes(self, "]") &&
            is_last_list(self, parser_since(self, start)))
            return unit_fail_at(self->unit, start.where,
                                "write x[i, j] for one element, or x[[i, j]] for several rows");
        if (!parser_take(self, ",") && !parser_comes(self, "]"))
            return parser_expected(self, "',' or ']'");
    } while (!parser_take(self, "]"));
    return expression_add(self->unit, self->result,
                          (term){TERM_INDEX, count, where, .name = subscripts->str});
}

static bool is_module(const char *text)
{
    g_autofree char *name = g_strndup(text, expression_name_length(text));
    return g_strv_contains((const char *[]){"np", "numpy", "scipy", "ndimage", "math", NULL}, name);
}

/* After the dot: a method, a unit's output, or a property of any value. */
static bool parse_member(parser *self, parser_mark start, argument before)
{
    const position where = self->where;
    g_autofree char *name = parser_take_name(self);
    if (!name)
        return parser_expected(self, "the name of an output");
    if (parser_comes(self, "(") && is_module(start.text))
        return unit_fail_at(self->unit, start.where,
                            "a function's name has no prefix such as `np.`: write %s(...)", name);
    if (parser_take(self, "("))
        return parse_call(self, start, name, where, &before);
    term *last = last_term(self);
    if ((last->kind == TERM_NAME || last->kind == TERM_UNIT) && !last->port) {
        last->port = g_steal_pointer(&name);
        return unit_spend(self->unit, strlen(last->port));
    }
    const function *property = function_find_property(name);
    if (!property)
        return unit_fail_at(self->unit, where,
                            "this value has no '%s'; it has T, shape, ndim, size, real and imag",
                            name);
    return expression_add(self->unit, self->result,
                          (term){TERM_CALL, 1, where, .function = property});
}

bool parse_postfix(parser *self)
{
    const parser_mark start = parser_here(self);
    bool parsed = parse_value(self);
    while (parsed) {
        const argument before = parser_since(self, start);
        const position where = self->where;
        if (parser_take(self, "["))
            parsed = parse_index(self, where);
        else if (parser_take(self, "."))
            parsed = parse_member(self, start, before);
        else
            break;
    }
    return parsed;
}
