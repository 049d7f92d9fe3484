/* NumPy's types and its .npy files, for the formats that build on them. */
#pragma once

#include "units/io/flat.h"

/* Codes such as "<f4". */
bool numpy_type_parse(const char *code, mr_type *type, bool *big_endian);
mr_short_text numpy_type_code(mr_type type);

/* A .npy file within another. */
typedef struct {
    flat_array stored; /* the caller sets how to read, and the offset of the file's start */
    mr_type type;
    bool is_fortran;
} npy_array;

/* Reads the header of a file of `size` bytes, and moves the offset on to the elements. */
bool npy_array_open(npy_array *self, int64_t size, GError **error);
bool npy_array_read(const npy_array *self, const int64_t *origin, const mr_array *block,
                    GError **error);
GString *npy_header(mr_type type, mr_shape shape);
