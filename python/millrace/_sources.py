"""Turns what names or describes a workflow, and the values of its parameters, into text."""

import os
import re
from collections.abc import Mapping
from typing import Any

from ._catalogue import Path, workflows_folder

Source = Path | Mapping[str, Any]


def locate(source: Source) -> tuple[str, str | None]:
    """The name for messages, and the text unless that name is a file's."""
    if isinstance(source, Mapping):
        return "<dict>", document(source)
    if isinstance(source, str) and ("\n" in source or source.lstrip().startswith("{")):
        return "<string>", source
    ready = os.path.join(workflows_folder(), f"{os.fspath(source)}.yaml")
    if isinstance(source, str) and not os.path.isfile(source) and os.path.isfile(ready):
        return ready, None
    return os.path.abspath(os.path.expanduser(source)), None


def document(workflow: Mapping[str, Any]) -> str:
    """YAML with a line for each key, and for each unit."""
    lines = []
    for key, value in workflow.items():
        if isinstance(value, Mapping) and value:
            lines.append(f"{flow(key)}:")
            lines += [f"  {flow(name)}: {flow(item)}" for name, item in value.items()]
        else:
            lines.append(f"{flow(key)}: {flow(value)}")
    return "\n".join(lines) + "\n"


def plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def flow(given: Any) -> str:
    value = plain(given)
    if isinstance(value, str):
        escaped = re.sub(r'["\\]|[^ -~]', lambda sign: f"\\U{ord(sign[0]):08x}", value)
        return f'"{escaped}"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(flow, value)) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float | complex):
        return repr(value).strip("()")
    raise TypeError(f"a workflow holds text, numbers, lists and dicts, but not {type(value)}")


def setting(name: str, given: Any) -> bytes:
    value = plain(given)
    return os.fsencode(f"{name}={value if isinstance(value, str) else flow(value)}")
