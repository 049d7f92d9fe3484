/* Finding the name that a misspelt one was meant to be. */
#pragma once

#include <millrace/types.h>

/* Start from {.wanted = name}, and offer every name that exists. */
typedef struct {
    const char *wanted;
    const char *best;
    int distance;
} nearest_name;

void nearest_offer(nearest_name *search, const char *candidate);
/* "; did you mean 'name'?", or "" if none is near. */
mr_short_text nearest_hint(const nearest_name *search);
