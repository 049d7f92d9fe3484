/* The hidden folder beside a run's outputs, in which they grow. */
#pragma once

#include "units/io/format.h"

typedef struct {
    char *path;
    int lock;
    int64_t promised; /* the bytes that the run will write here */
} hidden_folder;

hidden_folder *hidden_new(const char *folder, GError **error);
/* Removes it, with all that is in it. */
void hidden_free(void *hidden);
bool hidden_has_room(const hidden_folder *hidden, int64_t bytes, GError **error);
