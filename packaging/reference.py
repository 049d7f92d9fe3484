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

Every built-in unit type. `millrace units TYPE` prints the same, and
[Workflows](workflows.md) has what all units share. An *input* takes an expression, most often a
unit's name. An *output* is used as `unit.output`, and the bare name means the first.

<!-- Generated from the units' tables: packaging/reference.py build/tools/millrace units -->
"""


def attribute_row(attribute: Json) -> str:
    meaning = attribute["help"].rstrip(".") + "."
    if attribute.get("choices") and attribute["kind"] == "choice":
        meaning += " One of " + ", ".join(f"`{word}`" for word in attribute["choices"]) + "."
    if attribute.get("range"):
        meaning += f" Range: `{attribute['range']}`."
    default = "" if attribute.get("default") is None else f"`{attribute['default']}`"
    cells = [f"`{attribute['name']}`", attribute["kind"]]
    cells += ["required" if attribute["required"] else default, meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def units_page(program: str) -> str:
    units = unit_types(program)
    lines = [
        UNITS_HEAD,
        *textwrap.wrap(" ".join(f"[{u['type']}](#{u['type']})" for u in units), 100),
    ]
    for unit in units:
        lines += ["", f"## {unit['type']}", "", *textwrap.wrap(unit["help"], 100), ""]
        lines += ["| Attribute | Kind | Default | Meaning |", "|---|---|---|---|"]
        lines += map(attribute_row, unit["attributes"])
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
