/* Tables in aligned columns. Every cell goes through safe_text(). */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct table table;

/* `headings` ends with NULL. One that starts with '>' aligns its column to the right. If all are
 * empty, the table has no heading line. */
table *table_new(const char *const *headings);
#define TABLE(...) table_new((const char *const[]){__VA_ARGS__, NULL})
void table_free(table *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)

/* These add the next cell, row by row. */
void table_text(table *self, const char *text);
void table_cell(table *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a cell with the first sentence of a text. */
void table_summary(table *self, const char *text);

enum { PAGE_WIDTH = 100 };

/* Breaks the last column into lines, so that the table is at most `width` columns wide. */
void table_wrap(table *self, int width);
void table_print(const table *self, FILE *stream);

/* Prints text as one wrapped paragraph. */
void print_paragraph(const char *text);
