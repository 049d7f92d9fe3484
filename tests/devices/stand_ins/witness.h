/* What the stand-ins share: reporting to the test, and failing on demand. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define UNUSED G_GNUC_UNUSED

/* Appends a line to the file that $STAND_IN_LOG names. */
void witness(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Counts a call, and tells whether it must fail: the one numbered $STAND_IN_FAIL does, from 1. With
 * a + after the number, all later ones do too, as when a device is lost. */
bool call_fails(const char *name);

/* Counts the objects made and freed. Those left at exit are reported. */
void count_objects(int change);
