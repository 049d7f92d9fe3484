/* The part of DLPack's binary interface, version 1, that Millrace uses. */
#pragma once

#include "core.h"

enum { DL_MAJOR = 1 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_ROCM_HOST = 11, DL_CUDA_MANAGED = 13 };

#define DL_CAPSULE "dltensor"
#define DL_VERSIONED_CAPSULE "dltensor_versioned"

typedef struct {
    uint32_t major, minor;
} dl_version;

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} dl_type;

typedef struct {
    void *data;
    int32_t device_type, device_number;
    int32_t rank;
    dl_type type;
    int64_t *shape, *strides; /* in elements. Without strides it is in C order */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_managed {
    dl_tensor tensor;
    void *owner;
    void (*release)(struct dl_managed *self);
} dl_managed;

typedef struct dl_versioned {
    dl_version version;
    void *owner;
    void (*release)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* The table that an array type has as __dlpack_c_exchange_api__. Its functions give 0, or raise. */
typedef struct {
    dl_version version;
    void *earlier;
    void (*unused[3])(void);
    int (*view)(void *array, dl_tensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_number, void **stream);
} dl_exchange;

dl_type dl_type_of(mr_type type);
