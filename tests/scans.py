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


def random_balls(rng, radius, height, count=12):
    """Each one's attenuation, its place (right, down in a slice, and along the axis) and radius."""
    places = rng.uniform(-0.5, 0.5, (count, 3)) * [radius, radius, height]
    return np.c_[
        rng.uniform(0.3, 1, count) / radius, places, rng.uniform(0.1, 0.28, count) * radius
    ]


def balls_scan(balls, degrees, shape, centre, tilt=0):
    """The line integrals [angles, rows, columns]. The axis crosses the middle row at `centre`."""
    angles, lean = np.radians(degrees)[:, None, None], np.radians(tilt)
    total = np.zeros((len(angles), *shape))
    for down, right in [(-3, -1), (-1, 3), (1, -3), (3, 1)]:
        y = np.arange(shape[0])[:, None] - (shape[0] - 1) / 2 + down / 8
        x = np.arange(shape[1]) - centre + right / 8
        across, along = x * np.cos(lean) - y * np.sin(lean), x * np.sin(lean) + y * np.cos(lean)
        for attenuation, u, v, z, r in balls:
            miss = across - u * np.cos(angles) + v * np.sin(angles)
            total += attenuation / 2 * np.sqrt(np.maximum(r * r - (along - z) ** 2 - miss**2, 0))
    return total


def balls_volume(balls, rows, size):
    z, v, u = np.indices((rows, size, size)) - np.reshape(
        [(rows - 1) / 2, size // 2, size // 2], (3, 1, 1, 1)
    )
    depths = (r - np.sqrt((u - a) ** 2 + (v - b) ** 2 + (z - c) ** 2) for _, a, b, c, r in balls)
    return sum(ball[0] * np.clip(depth + 0.5, 0, 1) for ball, depth in zip(balls, depths))
