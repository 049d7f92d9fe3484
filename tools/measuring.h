/* What rate, tune and perf share. */
#pragma once

#include "json.h"
#include "options.h"

extern const GOptionEntry measure_options[]; /* --types, --size */

mr_measure_options measure_settings(void);

/* The devices that a command works on. */
typedef struct {
    mr_devices *devices;
    int count;
    int places[64];
} chosen_devices;

/* Follows --device. If that is "best" and `only_best` is set, the ratings pick one device. Gives 0,
 * or shows the error and gives the exit status. */
int chosen_open(chosen_devices *self, bool only_best);
void chosen_clear(chosen_devices *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(chosen_devices, chosen_clear)

/* Moves the items of a list that the library returned as text into `rows`. */
void take_rows(JsonArray *rows, char *text);
void print_rows_as_json(JsonArray *rows);
