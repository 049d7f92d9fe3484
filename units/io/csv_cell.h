/* What one cell of a table holds. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    CELL_EMPTY,
    CELL_TEXT,
    CELL_PLAIN,  /* a number without a point or comma, or a word such as NaN */
    CELL_POINT,  /* a number only if the decimal mark is a point: 1.5, 1,234.5 */
    CELL_COMMA,  /* a number only if it is a comma: 1,5, 1.234,5 */
    CELL_EITHER, /* one number or another: 1.234, 1,234 */
    CELL_KINDS,
} cell_kind;

/* Such as #N/A, #DIV/0! and #NAME?, which are cells of data, and no comments or headers. */
bool is_spreadsheet_error(const char *text);

/* `scratch` is room to work in. */
cell_kind cell_kind_of(const char *text, GString *scratch);
/* The number in a cell that has one with this decimal mark, and else NaN. */
double cell_value(const char *text, char mark, GString *scratch);
