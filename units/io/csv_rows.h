/* Cutting the text of a table into rows of cells. */
#pragma once

#include "units/io/csv_cell.h"
#include "units/io/format.h"

typedef struct {
    int64_t line; /* from 1 */
    int64_t count;
    const char *cells; /* `count` texts, one after another: see next_cell() */
} csv_row;

const char *next_cell(const char *cell);

/* Returns false to stop. */
typedef bool (*row_visitor)(const csv_row *row, void *data, GError **error);

/* Visits the rows in the first `length` bytes, but for comments and those with only empty cells.
 * A space as the separator stands for any run of spaces. */
bool csv_visit(const char *text, size_t length, char separator, row_visitor visit, void *data,
               GError **error);

/* The separator that makes the most rows of numbers, or `usual` if none does. */
char csv_find_separator(const char *text, char usual);
