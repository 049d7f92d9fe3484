"""Random HDF5 layouts against h5py. No stored element is 0, so h5py's zeros are what is missing."""

import itertools
import json
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from harness import check, millrace

FILL = 125


def selection(shape, places):
    """A space that selects the product of a sorted list of places for each axis."""
    space = h5s.create_simple(tuple(shape))
    runs = [np.split(each, np.flatnonzero(np.diff(each) > 1) + 1) for each in places]
    space.select_none()
    for box in itertools.product(*runs):
        first, block = tuple(run[0] for run in box), tuple(len(run) for run in box)
        space.select_hyperslab(first, (1,) * len(shape), None, block, h5s.SELECT_OR)
    return space


def selection_of_mask(mask):
    space = h5s.create_simple(mask.shape)
    space.select_none()
    for place in np.argwhere(mask):
        space.select_hyperslab(tuple(place), (1,) * mask.ndim, op=h5s.SELECT_OR)
    return space


class Layouts:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.numbers = itertools.count()
        self.lack = 0  # the chance of each kind of gap

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def lacks(self):
        return self.rng.random() < self.lack

    def add(self, file, name, shape, depth):
        dtype = self.pick("u1", "<u2", ">u2", "<i4", "<f4", ">f8")
        data = self.rng.integers(1, 100, shape).astype(dtype)
        if depth and self.rng.random() < 0.3 * depth + 0.2:
            self.pick(*[self.virtual] * 3, self.ragged)(file, name, data, depth)
        else:
            self.pick(self.plain, self.chunks, self.chunks, self.raw)(file, name, data)

    def plain(self, file, name, data):
        file.create_dataset(name, data.shape, data.dtype, None if self.lacks() else data)

    def chunks(self, file, name, data):
        chunk = tuple(self.rng.integers((n + 3) // 4, n + 1) for n in data.shape)
        options = self.pick({}, dict(compression="gzip"), dict(maxshape=(None, *data.shape[1:])))
        dataset = file.create_dataset(name, data.shape, data.dtype, chunks=chunk, **options)
        gaps = self.lacks()
        for part in dataset.iter_chunks():
            if not gaps or self.rng.random() < 0.8:
                dataset[part] = data[part]

    def raw(self, file, name, data):
        parts = []
        for part in np.array_split(data.ravel(), min(data.size, 3)):
            parts.append((f"{next(self.numbers)}.raw", 5, part.nbytes))
            kept = part[: self.rng.integers(part.size)] if self.lacks() else part
            Path(parts[-1][0]).write_bytes(bytes(5) + kept.tobytes())
        file.create_dataset(name, data.shape, data.dtype, external=parts)

    def shares(self, extent):
        """Deals an axis out: whole, in slabs, in turns or at random."""
        places, count = np.arange(extent), self.rng.integers(2, 4)
        turns = places // self.rng.integers(1, 3) % count
        chance = self.rng.integers(count, size=extent)
        owners = self.pick(0 * places, 0 * places, places * count // extent, turns, chance)
        return [places[owners == owner] for owner in np.unique(owners)]

    def spread(self, count):
        places, start = np.arange(count), self.rng.integers(3)
        blocks = places + places // self.pick(*(n for n in (1, 2, 3) if count % n == 0)) * 2
        chance = np.sort(self.rng.choice(count + 2, count, replace=False))
        return start + self.pick(places, places, blocks, chance)

    def reshaped(self, shape):
        count, factors = int(np.prod(shape)), []
        for _ in range(self.rng.integers(3)):
            factors.append(self.pick(*(n for n in range(1, count + 1) if count % n == 0)))
            count //= factors[-1]
        squeezed = [n for n in shape if n > 1] or [1]
        joined = [int(np.prod(shape[:2])), *shape[2:]]
        return self.pick(shape, shape, squeezed, [1, *shape][-4:], joined, [*factors, count])

    def source(self, file, shape, depth):
        """Makes one, and gives the name of its file and its own."""
        name = f"source{next(self.numbers)}"
        if self.lacks():
            return self.pick(".", "absent.h5"), name
        if self.rng.random() < 0.3:
            self.add(file, name, shape, depth)
            return ".", name
        with h5py.File(f"{name}.h5", "w", libver=self.pick("earliest", "v110")) as other:
            self.add(other, "data", shape, depth)
        return f"{name}.h5", "data"

    def virtual(self, file, name, data, depth):
        creation = h5p.create(h5p.DATASET_CREATE)
        creation.set_layout(h5d.VIRTUAL)
        dealt = self.rng.choice(data.ndim, 2)
        axes = [self.shares(n) if a in dealt else [np.arange(n)] for a, n in enumerate(data.shape)]
        for places in itertools.product(*axes):
            if self.lacks():
                continue
            shape = self.reshaped([len(each) for each in places])
            there = h5s.create_simple(tuple(shape))
            if self.rng.random() < 0.6:
                taken = [self.spread(count) for count in shape]
                shape = [each[-1] + self.rng.integers(1, 3) for each in taken]
                there = selection(shape, taken)
            path, source = self.source(file, tuple(shape), depth - 1)
            here = selection(data.shape, places)
            creation.set_virtual(here, path.encode(), source.encode(), there)
        space = h5s.create_simple(data.shape)
        h5d.create(file.id, name.encode(), h5t.py_create(data.dtype), space, creation)

    def ragged(self, file, name, data, depth):
        """Two sources share the elements in no pattern, but perhaps alike along one axis."""
        creation = h5p.create(h5p.DATASET_CREATE)
        creation.set_layout(h5d.VIRTUAL)
        even = self.rng.integers(data.ndim + 1)
        chance = self.rng.random([1 if a == even else n for a, n in enumerate(data.shape)])
        chance = np.broadcast_to(chance, data.shape)
        for mask in filter(np.any, (chance < 0.5, chance >= 0.5)):
            row = np.ones(mask.sum(), bool)
            taken = self.pick(mask, mask.T, row, row.reshape(self.reshaped(row.shape)))
            path, source = self.source(file, taken.shape, depth - 1)
            here, there = selection_of_mask(mask), selection_of_mask(taken)
            creation.set_virtual(here, path.encode(), source.encode(), there)
        space = h5s.create_simple(data.shape)
        h5d.create(file.id, name.encode(), h5t.py_create(data.dtype), space, creation)


def frames_named(problem):
    """The frames that a message lists, and how many more it counts."""
    listed, more = re.search(r"data in \w+ (.*?)(?: and (\d+) more)? \(of", problem).groups()
    ranges = [[int(n) for n in each.split(" to ")] for each in listed.split(", ")]
    return [n for each in ranges for n in range(each[0], each[-1] + 1)], int(more or 0)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MILLRACE_SEEDS", 1))))
def test_random_layouts(seed):
    layouts, count = Layouts(seed), 40
    with h5py.File("all.h5", "w") as file:
        for number in range(count):
            layouts.lack = layouts.pick(0, 0.03, 0.15)
            shape = tuple(layouts.rng.integers(1, 9, layouts.rng.integers(1, 4)))
            layouts.add(file, f"case{number}", shape, layouts.pick(1, 1, 2))
    found = json.loads(millrace("inspect", "all.h5", "--json").stdout)["datasets"]
    problems = {dataset["name"]: dataset["problem"] for dataset in found}
    units, wanted, lacking = [], {}, 0
    for name in (f"case{number}" for number in range(count)):
        with h5py.File("all.h5") as file:
            array = file[name][()]
        array = array.astype(array.dtype.newbyteorder("="))
        frames = np.flatnonzero((array == 0).reshape(len(array), -1).any(1)).tolist()
        problem = problems[f"/{name}"]
        assert (frames_named(problem) if problem else ([], 0)) == (frames, 0), (name, problem)
        lacking += bool(frames)
        array[array == 0] = FILL
        text = f"{{type: read, path: all.h5, dataset: {name}{f', fill: {FILL}' * bool(frames)}}}"
        wanted[text] = array
        part = [sorted(layouts.rng.choice(n + 1, 2, replace=False)) for n in array.shape]
        units.append(f"{name}: {text}")
        at = ", ".join(f"{first}:{end}" for first, end in part)
        wanted[f'{{type: slice, in: {name}, at: "{at}"}}'] = array[tuple(slice(*p) for p in part)]
    assert 0 < lacking < count
    check(wanted, units="\n".join(units), tolerance=0)


def test_layouts_too_large_to_read_in_one_piece(rng):
    stack = rng.integers(1, 9999, (21, 256, 256), "u2")
    with h5py.File("a.h5", "w") as file:
        packed = file.create_dataset("packed", data=stack, chunks=(2, 256, 256), compression=1)
        tiny = file.create_dataset("tiny", data=stack[:3], chunks=(2, 5, 7))
        source = h5py.VirtualSource(packed)
        modules = h5py.VirtualLayout(stack.shape, "u2")
        modules[:, :100], modules[:, 100:] = source[:, 156:], source[:, :156]
        file.create_virtual_dataset("modules", modules)
        strided = h5py.VirtualLayout((7, 256, 128), "u2")
        strided[:] = source[::3, :, 1::2]
        file.create_virtual_dataset("strided", strided)
        wanted = dict(tiny=tiny[()], modules=np.roll(stack, 100, 1), strided=stack[::3, :, 1::2])
    cases = {f"{{type: read, path: a.h5, dataset: {name}}}": wanted[name] for name in wanted}
    check(cases)
    check(cases, "--memory", "1M")


def test_parts_of_plain_chunks_under_every_index(rng):
    x = rng.integers(1, 30000, (7, 70, 90)).astype(">i4")
    cases = {}
    for libver in ("earliest", "latest"):
        with h5py.File(f"{libver}.h5", "w", libver=libver) as file:
            early = h5p.create(h5p.DATASET_CREATE)
            early.set_alloc_time(h5d.ALLOC_TIME_EARLY)
            layouts = {
                "frames": {"chunks": (1, 70, 90)},
                "single": {"chunks": x.shape},
                "ragged": {"chunks": (3, 32, 50)},
                "growing": {"chunks": (2, 48, 90), "maxshape": (None, 70, 90)},
                "roomy": {"chunks": (2, 48, 64), "maxshape": (20, 70, 90), "dcpl": early},
                "wider": {"chunks": (2, 48, 64), "maxshape": (7, None, 200)},
            }
            for name, layout in layouts.items():
                dataset = file.create_dataset(name, x.shape, x.dtype, **layout)
                for frame in rng.permutation(len(x)):
                    dataset[frame] = x[frame]
                for region in ("...", ":, 30:34", "2:, 5:, 45:70"):
                    text = f"read('{libver}.h5', dataset={name})[{region}]"
                    cases[text] = eval(f"x[{region}]").astype("i4")
    check(cases, tolerance=0)
