/* Chooses the device for a run. */
#include "engine/rate/choose.h"

#include "base/error.h"
#include "devices/device.h"

int choose_best_device(mr_devices *devices, const int *places, int count, mr_type type,
                       const mr_listener *listener, mr_error **error)
{
    (void)listener;
    int best = -1;
    for (int i = 0; i < count; i++) {
        const mr_target *target = &devices_at(devices, places[i])->traits.target;
        if (mr_type_real(type) == MR_F64 && !target->has_f64)
            continue;
        if (best < 0 || (devices_at(devices, best)->traits.target.is_cpu && !target->is_cpu))
            best = places[i];
    }
    if (best < 0)
        error_set(error, MR_FAILED, "no device computes in %s", mr_type_name(type));
    return best;
}

double device_rating_hint(mr_devices *devices, int place, mr_type type)
{
    (void)devices, (void)place, (void)type;
    return 0;
}
