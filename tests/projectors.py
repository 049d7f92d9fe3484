"""Projections in NumPy, as references for the tomography units."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation


def between(values, places):
    return np.interp(places, np.arange(-1, len(values) + 1), np.pad(values, 1))


def joseph(image, angles, centre, size):
    """Each ray takes a value from every row, or from every column if it runs closer to level."""
    sinogram, bins = [], np.arange(size) - centre
    for angle in angles:
        lines, along, across = image, np.cos(angle), -np.sin(angle)
        if abs(across) > abs(along):
            lines, along, across = image.T, across, along
        places = (bins - (np.arange(len(lines))[:, None] - len(lines) // 2) * across) / along
        sinogram.append(sum(map(between, lines, places + lines.shape[1] // 2)) / abs(along))
    return np.array(sinogram)


def smear(sinogram, angles, centre, size):
    v, u = np.indices((size, size)) - size // 2
    places = [u * np.cos(angle) - v * np.sin(angle) + centre for angle in angles]
    return np.pi * np.mean(list(map(between, sinogram, places)), axis=0)


def circle(angles, source=None, detector=0, pixel=1, tilt=0, roll=0, offset=(0, 0)):
    """Vectors in voxels, by turning a scanner whose beam runs along y."""
    rows = []
    for angle in angles:
        across, beam, down = Rotation.from_euler("ZXY", [-angle, tilt, -roll]).as_matrix().T
        point = detector * beam - pixel * (offset[0] * down + offset[1] * across)
        first = -source * beam if source else beam
        rows.append([*first, *point, *pixel * across, *pixel * down, source is not None])
    return np.array(rows)


def rays_of(vectors, rows, columns, centre=None):
    """A point and a direction of length 1 for each pixel, as [views, rows, columns, 3]."""
    source, point, across, down = (vectors[:, None, None, i : i + 3] for i in (0, 3, 6, 9))
    v, u = np.indices((rows, columns))[..., None]
    pixels = point + (u - (columns // 2 if centre is None else centre)) * across
    pixels = pixels + (v - rows // 2) * down
    ways = np.where(vectors[:, 12, None, None, None], pixels - source, source)
    return pixels, ways / np.linalg.norm(ways, axis=-1, keepdims=True)


def joseph_3d(volume, vectors, rows, columns, centre=None):
    points, ways = (each[..., ::-1] for each in rays_of(vectors, rows, columns, centre))
    points, sums = points + np.array(volume.shape) // 2, np.zeros(points.shape[:-1])
    for axis, count in enumerate(volume.shape):
        chosen = abs(ways).argmax(-1) == axis
        start, way = points[chosen], ways[chosen]
        steps = (np.arange(count)[:, None] - start[:, axis]) / way[:, axis]
        places = np.moveaxis(start + steps[..., None] * way, -1, 0)
        values = ndimage.map_coordinates(volume, places, order=1, mode="grid-constant")
        sums[chosen] = values.sum(0) / abs(way[:, axis])
    return sums


# Density, then the middle and the half axes as x, y and z, in units of the largest.
ELLIPSOIDS = [
    (1.0, (0, 0, 0), (1, 0.85, 0.9)),
    (-0.5, (0.35, 0.2, 0.1), (0.3, 0.4, 0.35)),
    (0.6, (-0.45, -0.2, -0.25), (0.25, 0.3, 0.4)),
]


def ellipsoid_integrals(scale, *detector):
    """The exact chords, for the arguments of `rays_of`. `scale` is one number, or x, y and z."""
    points, ways = rays_of(*detector)
    total = 0
    for density, middle, axes in ELLIPSOIDS:
        p, w = (points / scale - middle) / axes, ways / scale / axes
        a, b, c = (w * w).sum(-1), (p * w).sum(-1), (p * p).sum(-1) - 1
        total = total + density * 2 * np.sqrt(np.maximum(b * b - a * c, 0)) / a
    return total


def ellipsoid_volume(scale, shape):
    """Each voxel is the mean of 8 points."""
    places = np.stack(np.indices(shape)[::-1], -1) - np.array(shape[::-1]) // 2
    total = 0
    for corner in np.ndindex(2, 2, 2):
        at = (places + np.array(corner) / 2 - 0.25) / scale
        for density, middle, axes in ELLIPSOIDS:
            total = total + density / 8 * ((((at - middle) / axes) ** 2).sum(-1) < 1)
    return total


def inner_error(found, truth):
    """The root-mean-square error inside the object, away from its edges."""
    even = ndimage.maximum_filter(truth, 3) == ndimage.minimum_filter(truth, 3)
    return np.sqrt(np.mean((found - truth)[even & (truth > 0)] ** 2))
