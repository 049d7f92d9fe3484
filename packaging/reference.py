#!/usr/bin/env python3
"""Prints a reference that follows from the program's own tables.

Usage: reference.py PROGRAM man | schema | units
"""

import json
import os
import re
import subprocess
import sys
import textwrap
from typing import Any

Json = dict[str, Any]


def ask(program: str, *arguments: str) -> str:
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "MILLRACE_PLUGIN_PATH": ""}
    return subprocess.check_output([program, *arguments], env=environment, encoding="utf-8")


def unit_types(program: str) -> list[Json]:
    return sorted(json.loads(ask(program, "units", "--json")), key=lambda unit: unit["type"])


# ---- The unit reference

UNITS_HEAD = """# Units

Every built-in unit. Each entry starts with [its call](workflows.md#calling-units), which shows the
defaults. Arguments after a `*` need their keyword. If a unit has several outputs, pick one by name,
as in `label(mask).count`. Without a name you get the first. `in` is the array to work on, and
`axis`, `keepdims` and `dtype` are as in NumPy.

`millrace units NAME` also shows each argument's kind and range. Operators and maths functions are
listed under [expressions](workflows.md#expressions).

<!-- Generated from the units' tables: packaging/reference.py build/tools/millrace units -->
"""

FAMILIES = {
    "Reading and writing": "read write print attribute",
    "Making arrays": "arange linspace full eye random phantom",
    "Rearranging": "reshape transpose moveaxis swapaxes expand_dims squeeze broadcast_to slice "
    "take concat stack flip roll tile repeat pad segment",
    "Statistics": "reduce nansum nanmean norm quantile percentile histogram scatter sort argsort",
    "Along an axis": "cumsum cumprod cummin cummax diff lfilter sosfilt",
    "Matrices": "matmul dot outer einsum solve inv det lstsq eigh",
    "Fourier transforms": "fft rfft irfft fftshift fftfreq rfftfreq",
    "Filters": "gaussian correlate convolve median minimum maximum remove_outliers",
    "Resampling": "shift zoom rotate affine_transform map_coordinates bin",
    "Finding objects": "otsu label measure binary_fill_holes distance_transform_edt watershed "
    "peak_local_max local_maxima local_minima reconstruction",
    "Gradients and networks": "grad stop_gradient momentum adam conv unfold max_pool avg_pool "
    "softmax log_softmax",
    "Preparing a CT scan": "read_scan paganin find_centre find_fan_centre mend_columns "
    "remove_stripes extend_rows ray_weights",
    "CT reconstruction": "fbp fdk sirt cgls tv_reconstruct ramp_filter backproject project "
    "project_adjoint orbit",
    "Building workflows": "loop select workflow require map kernel",
}

# Help that adds nothing to the call, such as "The array to filter."
OBVIOUS = re.compile(r"(The|Any)( [a-z]+){1,3}\.")
# A longer meaning is given once, and later units refer to it.
MOST_WORDS_REPEATED = 11


def quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def link(unit: str) -> str:
    return f"[{unit}](#{unit})"


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, 110, subsequent_indent=indent, break_on_hyphens=False)


def meaning_of(attribute: Json) -> str:
    meaning: str = attribute["help"].rstrip(".") + "."
    choices = attribute["choices"] if attribute["kind"] == "choice" else []
    if any(f"`{word}`" not in meaning for word in choices):
        meaning += f" One of {quoted(choices)}."
    return meaning


def unit_entry(unit: Json, explained: dict[tuple[str, str], str]) -> list[str]:
    """`explained` has the unit that first gave each attribute its meaning."""
    lines = ["", f"### {unit['type']}", ""]
    if unit["call"]:
        lines += [f"`{unit['call']}`", ""]
    others = f" Other names: {quoted(unit['other_names'])}." if unit["other_names"] else ""
    lines += wrapped(unit["help"] + others)

    arguments, outputs = [], []
    borrowed: dict[str, list[str]] = {}
    for attribute in unit["attributes"]:
        name, meaning = attribute["name"], meaning_of(attribute)
        is_numpy_s = name in ("axis", "keepdims") and re.search("numpy|scipy", unit["help"], re.I)
        if is_numpy_s or (name in ("in", "out", "dtype") and OBVIOUS.fullmatch(meaning)):
            continue
        first = explained.setdefault((name, meaning), unit["type"])
        if attribute["kind"] == "output":
            outputs.append(f"Result: {meaning}" if name == "out" else f"Output `{name}`: {meaning}")
        elif first != unit["type"] and len(meaning.split()) > MOST_WORDS_REPEATED:
            borrowed.setdefault(first, []).append(name)
        else:
            arguments.append(f"`{name}`: {meaning}")
    arguments += [f"{quoted(names)}: As for {link(first)}." for first, names in borrowed.items()]
    items = [line for item in arguments + outputs for line in wrapped(f"- {item}", "  ")]
    return [*lines, "", *items] if items else lines


def units_page(program: str) -> str:
    units = {unit["type"]: unit for unit in unit_types(program)}
    families = {family: names.split() for family, names in FAMILIES.items()}
    if strays := set(units) ^ {name for names in families.values() for name in names}:
        sys.exit(f"FAMILIES in {sys.argv[0]} and the program differ in: {' '.join(sorted(strays))}")
    lines = [UNITS_HEAD, "| Family | Units |", "|---|---|"]
    for family, names in families.items():
        lines.append(f"| {family} | {', '.join(map(link, names))} |")
    explained: dict[tuple[str, str], str] = {}
    for family, names in families.items():
        lines += ["", f"## {family}"]
        lines += [line for name in names for line in unit_entry(units[name], explained)]
    return "\n".join(lines)


# ---- The schema

PARAMETER = {"type": "string", "pattern": r"\$"}
SCALAR = ["string", "number", "boolean"]
EXPRESSION = {"type": [*SCALAR, "array"]}
UNITS = {"type": "object", "additionalProperties": {"$ref": "#/definitions/unit"}}
NAMES = {"type": ["array", "string"]}
# A number may be written as an expression or a parameter, and so as text.
KINDS: dict[str, Json] = {
    "integer": {"type": ["integer", "string"]},
    "real": {"type": ["number", "string"]},
    "flag": {"type": ["boolean", "string"]},
    "text": {"type": SCALAR},
    "named inputs": {"type": "object"},
    "named values": {"type": "object"},
}


def attribute_schema(attribute: Json) -> Json:
    schema = {"description": attribute["help"], **KINDS.get(attribute["kind"], {})}
    if attribute["kind"] in ("choice", "dtype"):
        choices = [*attribute["choices"], *(int(c) for c in attribute["choices"] if c.isdigit())]
        schema["anyOf"] = [{"enum": choices}, PARAMETER]
    if attribute["name"] == "units":
        schema |= UNITS
    return schema


def unit_rule(unit: Json) -> Json:
    attributes = [attribute for attribute in unit["attributes"] if attribute["kind"] != "output"]
    properties: Json = {"type": {"description": unit["help"]}, "after": True, "when": True}
    properties |= {attribute["name"]: attribute_schema(attribute) for attribute in attributes}
    return {
        "if": {"type": "object", "properties": {"type": {"const": unit["type"]}}},
        "then": {
            "properties": properties,
            "required": [attribute["name"] for attribute in attributes if attribute["required"]],
            "additionalProperties": False,
        },
    }


def schema(program: str) -> str:
    units = unit_types(program)
    unit = {
        "type": [*SCALAR, "array", "object"],
        "required": ["type"],
        "properties": {
            # Any other name may be a plugin's.
            "type": {"anyOf": [{"enum": [unit["type"] for unit in units]}, {"type": "string"}]},
            "after": {"description": "Units that must run first.", **NAMES},
            "when": {"description": "A scalar that gates the unit.", **EXPRESSION},
        },
        "allOf": [unit_rule(unit) for unit in units],
    }
    document = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Millrace workflow",
        "type": "object",
        "required": ["units"],
        "additionalProperties": False,
        "properties": {
            "millrace": {"description": "The format's version.", "const": 1},
            "description": {"type": "string"},
            "params": {"description": "Parameters and their defaults.", "type": ["object", "null"]},
            "plugins": {"description": "Libraries and YAML files of custom units.", **NAMES},
            "resumes": {"description": "Checksums of earlier texts, for snapshots.", **NAMES},
            "attributes": {"description": "The table of a unit type.", "type": "object"},
            "inputs": {"description": "Data that the caller gives.", **NAMES},
            "outputs": {
                "description": "What the caller may read: names, or a mapping to expressions.",
                "type": ["array", "string", "object"],
            },
            "units": UNITS,
        },
        "definitions": {"unit": unit},
    }
    return json.dumps(document, indent=1)


# ---- The man page

MAN_HEAD = r""".TH MILLRACE 1 "" "{version}"
.SH NAME
millrace \- run dataflow workflows on GPUs and CPUs
.SH SYNOPSIS
.B millrace
.IR COMMAND " [" OPTION ...]
.SH DESCRIPTION
A workflow is a YAML file of units, or the name of an installed one. Millrace runs the units in
dependency order on an OpenCL or CUDA device. Results go to standard output, and messages to
standard error.
.SH COMMANDS"""

MAN_TAIL = r""".SH EXIT STATUS
0 done; 1 the run failed; 2 the command, workflow or an input file is wrong; 130 interrupted.
.SH ENVIRONMENT
.TP
.B MILLRACE_DEVICE
The default for \-\-device.
.TP
.B MILLRACE_PLUGIN_PATH
Folders of plugins, parted by colons.
.TP
.B MILLRACE_DATA
The folder that holds the installed workflows and tuning defaults.
.SH FILES
.TP
.I $XDG_CACHE_HOME/millrace
Compiled kernels.
.TP
.I $XDG_DATA_HOME/millrace
Ratings and tuning."""


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def man_page(program: str) -> str:
    lines = [MAN_HEAD.format(version=ask(program, "--version").strip())]
    commands = re.findall(r"^  (\S+(?: \S+)*) {2,}(.*)", ask(program, "--help"), re.M)
    for usage, summary in commands:
        lines += [f".SS {roff(usage)}", roff(summary + ".")]
        text = ask(program, usage.split()[0], "--help")
        for option, meaning in re.findall(r"^ +(-\S+(?: \S+)?) {2,}(.*)", text, re.M):
            if not option.endswith("--help"):
                lines += [".TP", f"\\fB{roff(option)}\\fR", roff(meaning + ".")]
    return "\n".join([*lines, MAN_TAIL])


if __name__ == "__main__":
    page = {"man": man_page, "schema": schema, "units": units_page}[sys.argv[2]](sys.argv[1])
    sys.stdout.buffer.write(f"{page}\n".encode())
