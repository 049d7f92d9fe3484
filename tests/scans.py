"""A test object for tomography whose projections are known exactly."""

import h5py
import numpy as np

# Each disc's attenuation, and its place (right, up) and radius as shares of the object's radius.
DISCS = [(1, 0, 0.05, 0.9), (-0.6, 0.3, 0.2, 0.25), (0.8, -0.35, -0.3, 0.15), (0.7, 0, 0.6, 0.1)]


def discs_sinogram(angles, columns, centre, radius):
    """The line integrals, averaged across each detector pixel. The thickest is about 2."""
    places = ((np.arange(4 * columns) - 1.5) / 4 - centre) / radius
    angles, total = np.asarray(angles)[:, None], 0
    for attenuation, x, y, r in DISCS:
        miss = places - x * np.cos(angles) - y * np.sin(angles)
        total = total + 2 * attenuation * np.sqrt(np.maximum(r * r - miss * miss, 0))
    return total.reshape(len(angles), columns, 4).mean(2)


def discs_slice(size, radius):
    """The attenuation in each pixel."""
    v, u = (np.indices((size, size)) - size // 2) / radius
    return sum(a * (np.hypot(u - x, v + y) < r) for a, x, y, r in DISCS) / radius


def save_exchange(path="scan.h5", units=None, **datasets):
    """Writes a Data Exchange file of the datasets that are not None."""
    with h5py.File(path, "w") as file:
        for name, array in datasets.items():
            if array is not None:
                file[f"exchange/{name}"] = array
        if units:
            file["exchange/theta"].attrs["units"] = units
    return path
