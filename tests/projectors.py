"""Projections in NumPy, as references for the tomography units."""

import numpy as np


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
