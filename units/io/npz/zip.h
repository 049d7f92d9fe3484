/* As much of the ZIP format as NumPy's archives need. */
#pragma once

#include "units/io/flat.h"

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };

typedef struct {
    char *name;
    int method;
    bool is_encrypted;
    uint32_t checksum;
    int64_t header, stored_size, size; /* `header` is where its local one lies */
    GBytes *record;                    /* in the directory */
} zip_member;

typedef struct {
    int descriptor;
    int64_t end; /* of the members, where the directory starts */
    GArray *members;
} zip_archive;

/* An empty file has no members. The descriptor stays the caller's. */
zip_archive *zip_open(int descriptor, GError **error);
void zip_free(zip_archive *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_archive, zip_free)

/* The last of that name, or NULL. */
zip_member *zip_find(const zip_archive *self, const char *name);
/* Where its data starts, or -1. */
int64_t zip_locate(zip_archive *self, const zip_member *member, GError **error);
/* Lists a member that is not compressed, in place of any of its name, and gives where its data
 * goes, or -1. One of the same size keeps its room and its data. */
int64_t zip_put(zip_archive *self, const char *name, int64_t size, uint32_t checksum,
                GError **error);
