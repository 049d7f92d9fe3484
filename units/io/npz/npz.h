/* What reading and writing .npz files share. The dataset /x is the member x.npy. */
#pragma once

#include "units/io/npz/zip.h"

char *npz_member_name(const char *dataset);
char *npz_dataset_name(const zip_member *member);

typedef struct {
    int descriptor; /* -1 at first */
    int64_t size;
    zip_archive *archive;
} npz_file;

bool npz_file_open(npz_file *file, const char *path, GError **error);
void npz_file_close(npz_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(npz_file, npz_file_close)

/* These are parts of the format's table. */
bool npz_begin(file_writer *writer, GError **error);
bool npz_end(file_writer *writer, GError **error);
bool npz_examine(const char *path, const char *const *datasets, file_remainder *rest,
                 GError **error);
bool npz_merge(const char *from, int to, const char *const *datasets, GError **error);
