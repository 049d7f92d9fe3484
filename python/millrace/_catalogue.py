"""The devices, their ratings, the unit types and the ready workflows, as plain data."""

import json
import os
from collections.abc import Iterable
from typing import Any

from . import _core

Path = str | os.PathLike[str]
Record = dict[str, Any]


def devices(device: str = "all") -> list[Record]:
    """The properties of the devices that `device` names, such as "gpu" or "cuda:1"."""
    return [json.loads(_core.describe_device(at, True)) for at in _core.find_devices(device)]


def ratings(device: str = "all") -> list[Record]:
    """Their stored ratings: {device, name, backend, driver, dtype, seconds, gflops, rating}."""
    return [each for at in _core.find_devices(device) for each in json.loads(_core.ratings(at))]


def rate(device: str = "all", types: str | None = None, size: int = 0) -> list[Record]:
    """Measures and stores ratings for `types` such as "f32,f64", and gives `ratings(device)`.

    `size` is the side of the matrices that are multiplied. By default it suits the device.
    """
    for place in _core.find_devices(device):
        _core.rate(place, types, size)
    return ratings(device)


def units(plugins: Iterable[Path] = ()) -> list[Record]:
    """The reference of the unit types: {type, help, plugin, attributes}."""
    return list(json.loads(_core.units([os.fsencode(path) for path in plugins])))


def workflows() -> list[Record]:
    """The ready workflows: {name, path, description, params, inputs, outputs, plugins}."""
    files = sorted(os.listdir(workflows_folder()))
    paths = {file[:-5]: f"{workflows_folder()}/{file}" for file in files if file.endswith(".yaml")}
    return [
        {"name": name, "path": path, **json.loads(_core.summarise(os.fsencode(path), None))}
        for name, path in paths.items()
    ]


def workflows_folder() -> str:
    return os.path.join(_core.about()[1], "workflows")
