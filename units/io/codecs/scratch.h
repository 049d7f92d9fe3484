/* The memory in which one chunk is decoded or encoded. Fresh pages cost as much as a quick codec
 * does, so it passes from chunk to chunk, and from file to file. */
#pragma once

#include "units/io/codecs/codec.h"

typedef struct chunk_scratch {
    codec_space space;
    byte_span stored, plain, turned;
    int size_class;
    struct chunk_scratch *next;
} chunk_scratch;

/* What is given back is kept until the last holder has let go. */
void scratch_hold(void);
void scratch_let_go(void);

/* For a holder, and a chunk of about so many bytes. */
chunk_scratch *scratch_take(size_t bytes);
void scratch_give_back(chunk_scratch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(chunk_scratch, scratch_give_back)
