/* What the parts of the parser share: parse.c has the operators, and postfix.c calls and indices.
 */
#pragma once

#include "engine/expr/expression.h"

typedef struct {
    mr_unit *unit;
    expression *result;
    const char *next;
    position where; /* of `next` */
    bool is_verbatim;
    int depth;
    const char *end;      /* of the last token */
    argument list;        /* the last list or tuple */
    const char *bits_end; /* of the right operand of the last &, ^ or | */
    bool text_may_come;   /* within the arguments of a unit */
} parser;

/* Where an operand starts. */
typedef struct {
    const char *text;
    position where;
    guint term_count;
} parser_mark;

parser_mark parser_here(const parser *self);
/* The text from a mark up to the last token. */
argument parser_since(const parser *self, parser_mark start);
/* Moves past `length` bytes, and the spaces after them. */
void parser_advance(parser *self, size_t length);
bool parser_comes(const parser *self, const char *token);
bool parser_take(parser *self, const char *token);
/* NULL if none comes. */
char *parser_take_name(parser *self);
/* Both fail, and give false. */
bool parser_expected(parser *self, const char *what);
bool parser_too_deep(parser *self, position where);

/* A whole expression, inside brackets. */
bool parse_inner(parser *self);
/* A value with all the calls, indices and properties that follow it. */
bool parse_postfix(parser *self);
/* Puts a TERM_UNIT in place of the terms since `start`. */
bool parser_add_unit(parser *self, parser_mark start, const char *name, position where,
                     GArray *arguments);
GArray *arguments_new(void);
