/* Moving regions of arrays that lie in a file, or in memory, element after element in C order. */
#pragma once

#include "units/io/format.h"

/* Moves exactly `bytes` between `memory` and the place `offset` of a file. */
typedef bool (*byte_mover)(void *file, void *memory, int64_t bytes, int64_t offset, GError **error);

/* Here `file` points to a descriptor. */
bool read_bytes(void *file, void *memory, int64_t bytes, int64_t offset, GError **error);
bool write_bytes(void *file, void *memory, int64_t bytes, int64_t offset, GError **error);

typedef struct {
    byte_mover read;
    void *file;
    int64_t offset;
    mr_shape shape;
    bool big_endian;
} flat_array;

/* Reads the file from front to back. */
bool flat_read_region(const flat_array *array, const int64_t *origin, const mr_array *block,
                      GError **error);

/* Fails unless `size` bytes have room for the reader's array after its offset. */
bool flat_check_size(const file_reader *reader, int64_t size, GError **error);
/* Fails unless the array ends just where the file does. */
bool flat_check_end(const file_reader *reader, GError **error);

/* A format's `read` and `write`, for elements that start at the reader's or writer's offset. */
bool flat_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error);
bool flat_write(file_writer *writer, const int64_t *origin, const mr_array *slab, GError **error);
/* Gives the file its full length, which flat_write() needs. */
bool flat_reserve(file_writer *writer, GError **error);

/* In bytes, of each axis of an array in C order. */
void find_strides(mr_shape shape, mr_type type, int64_t *strides);
/* Two blocks of one array, each with its origin: copies the elements that they share. */
void copy_overlap(const mr_array *to, const int64_t *to_origin, const mr_array *from,
                  const int64_t *from_origin);
/* Where a part of the array starts in a block, if it lies there unbroken. Or NULL. */
void *run_within(const mr_array *block, const int64_t *origin, mr_shape part,
                 const int64_t *part_origin);
/* Fills `to` from the same elements, whose axis i is its own axis order[i]. */
void copy_from_permuted(const mr_array *to, const void *from, const int *order);
void fill_array(const mr_array *array, const void *element);
void swap_bytes(const mr_array *block);
