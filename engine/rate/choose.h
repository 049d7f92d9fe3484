/* Choosing among devices by their ratings. */
#pragma once

#include <millrace/devices.h>

/* As mr_devices_find(), but without the devices that are known to give wrong results, and it counts
 * only those that fit in `places`. */
int find_sound_devices(mr_devices *devices, const char *spec, int *places, int capacity,
                       mr_error **error);

/* The best of `places` for work that is mostly in `type`, or -1 with an error. Ratings that the
 * choice depends on are measured if they are missing, by runs that each name one device. */
int choose_best_device(mr_devices *devices, const int *places, int count, mr_type type,
                       const mr_listener *listener, mr_error **error);

/* The stored rating, from 0 to 1, or 0 if there is none. It never measures. */
double device_rating_hint(mr_devices *devices, int place, mr_type type);
