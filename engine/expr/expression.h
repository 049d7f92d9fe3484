/* Expressions: parsed into terms in postfix order, so that no length of text costs any stack. */
#pragma once

#include "engine/expr/constant.h"
#include "engine/expr/functions.h"

enum { EXPRESSION_MAX_DEPTH = 200 };

typedef enum {
    TERM_LITERAL,
    TERM_NAME,
    TERM_PARAMETER,
    TERM_LIST,
    TERM_CALL,
    TERM_LINK,  /* a comparison in a chain, which leaves its right operand for the next */
    TERM_INDEX, /* its name is the subscripts: see index.h */
    TERM_UNIT,  /* a call of what is no function, and so may be a unit */
    TERM_TEXT,  /* in quotes, which only a unit takes */
} term_kind;

/* An argument of a unit stays a part of the text, since only the unit's table says what it is. */
typedef struct {
    const char *text; /* within any quotes. It is not copied, and does not end with a zero */
    size_t length;
    position where;
    const char *keyword; /* likewise, or NULL */
    size_t keyword_length;
    position keyword_where;
    bool is_quoted, is_none;
    GArray *items; /* of a list or a tuple, and else NULL */
} argument;

typedef struct {
    GArray *arguments;
    bool is_verbatim;
    int height; /* 1, and more for each level of calls among its arguments */
} unit_call;

typedef struct {
    term_kind kind;
    int count; /* of operands */
    position where;
    union {
        element literal;
        struct {
            const char *name, *port; /* the port may be NULL */
            void *target;            /* for whoever looks the name up */
            unit_call *call;         /* of a TERM_UNIT, which owns it */
        };
        const function *function;
    };
} term;

typedef struct {
    GArray *terms;
} expression;

void expression_clear(expression *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(expression, expression_clear)

/* Each of these adds one operand to an expression, which starts as {0}. If `is_verbatim`, the text
 * stands in its file as it is, and positions point into it. */
bool expression_parse(mr_unit *unit, expression *self, const char *text, position start,
                      bool is_verbatim);
bool expression_add(mr_unit *unit, expression *self, term added);

/* Gives the value of a TERM_NAME, a TERM_PARAMETER or a TERM_UNIT, or fails the unit. */
typedef node *(*term_lookup)(mr_unit *unit, const term *name, void *user);
node *expression_evaluate(mr_unit *unit, const expression *self, term_lookup look_up, void *user);
/* Fails on a TERM_UNIT that is no unit. `search` has been offered the names of those there are. */
void expression_refuse_call(mr_unit *unit, const term *call, nearest_name *search);

/* Reads the number at the start of `text`, without a sign. Gives its length, or 0 for none. */
size_t expression_number(const char *text, element *number);
/* The length of the name at the start of `text`, or 0. */
size_t expression_name_length(const char *text);
/* Reads $name or ${name} at the start of `text`. Gives its length, or 0 for neither. */
size_t expression_parameter(const char *text, char **name);
/* pi, true, false, inf and nan. */
bool expression_constant(const char *name, element *value);
/* Whether an expression would take this for one of its own words, and not for a unit's name. */
bool expression_reserves(const char *name);
