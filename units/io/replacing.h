/* The steps of putting a new file in an earlier one's place. */
#pragma once

#include "units/io/format.h"

/* Differs once a file has changed or been replaced. Empty if there is none. */
typedef struct {
    char text[96];
} file_stamp;
file_stamp stamp_of(const char *path);

/* Between two descriptors. Where the file system can, they then share the blocks. */
bool copy_bytes(int from, int64_t from_offset, int to, int64_t to_offset, int64_t bytes,
                GError **error);
/* Into an empty file. */
bool copy_file(const char *from, int to, GError **error);

/* Waits until all are on the disk. Gives the place of one that failed, or -1. */
int sync_files(const GPtrArray *paths, GError **error);
void keep_permissions(const char *earlier, const char *later);
/* A file, or a folder with all that is in it. Links are not followed. */
void remove_tree(const char *path);
/* As rename(), but `earlier` need not be empty. */
bool replace_folder(const char *later, const char *earlier, GError **error);

/* While it is held, no other run replaces a file that runs may share in the same folder. */
typedef struct {
    char *path;
    int descriptor;
} folder_turn;
bool turn_take(folder_turn *turn, const char *target, GError **error);
void turn_end(folder_turn *turn);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(folder_turn, turn_end)
