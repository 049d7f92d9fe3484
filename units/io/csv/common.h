/* The steps in reading a table: libcsv cuts the text into rows, each cell is a number or not, and
 * the table is found among them. */
#pragma once

#include "units/io/format.h"

typedef enum {
    CELL_EMPTY,
    CELL_NAME,   /* text that may head a column: dose, (mm) */
    CELL_TEXT,   /* text that may be a name or a value: 2theta, 5 mm, - */
    CELL_FIGURE, /* text that stands for a value: <0.1, #1, 12:30, #DIV/0! */
    CELL_WORD,   /* this and the rest are numbers: NaN, true */
    CELL_PLAIN,  /* without a point or comma */
    CELL_POINT,  /* a number only if the decimal mark is a point: 1.5, 1,234.5 */
    CELL_COMMA,  /* a number only if it is a comma: 1,5, 1.234,5 */
    CELL_EITHER, /* one number or another: 1.234, 1,234 */
    CELL_KINDS,
} cell_kind;

/* `scratch` is room to work in. */
cell_kind cell_kind_of(const char *text, GString *scratch);
/* The number in a cell that has one with this decimal mark, and else NaN. */
double cell_value(const char *text, char mark, GString *scratch);

typedef struct {
    int64_t line;  /* from 1 */
    int64_t count; /* 0 for a blank line */
    char **cells;
    const char *start; /* in the file's text */
    bool is_empty;     /* none of its cells has anything, even those that were not picked */
    bool is_quoted;    /* it starts and ends with a quote */
    bool has_hash;     /* it starts as a comment does, or is Excel's sep= */
} csv_row;

/* Returns false to stop. */
typedef bool (*row_visitor)(const csv_row *row, void *data, GError **error);

/* Visits the rows in the first `length` bytes. A space as the separator stands for any run of them.
 */
bool csv_visit(const char *text, size_t length, char separator, row_visitor visit, void *data,
               GError **error);
/* Visits only the named columns, below their header. */
bool csv_visit_columns(const char *text, char separator, const char *const *names,
                       row_visitor visit, void *data, GError **error);
/* How many of the names the row has. `places`, unless NULL, gets the place of each, or -1 if it is
 * there twice. */
int csv_find_names(const csv_row *row, const char *const *names, int64_t *places);

/* `usual` is the separator that the file's name suggests. */
char csv_find_separator(const char *text, char usual, const read_options *options);
/* Gives the f64 elements, to be freed. */
double *csv_parse_table(const char *text, char usual, const read_options *options, mr_shape *shape,
                        GError **error);
