#!/usr/bin/python3
"""Finds what programs and scripts may depend on. Run as a script, it writes interface.txt again.

A fact is a line. `SUBJECT = TEXT` must stay as it is, and `SUBJECT: WORD...` may gain words.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from harness import BUILD, ROOT, millrace  # noqa: E402

RECORD = ROOT / "tests/project/interface.txt"
HEAD = """# What released programs, plugins and scripts depend on. See docs/contributing.md.
# A line with `=` must stay as it is. One with `:` may gain words."""


def words(subject, items):
    return [f"{subject}: {' '.join(items)}"] if items else []


# ---- C

# The structs that neither carry a size nor are handed out by pointer.
PLAIN = "mr_shape mr_short_text mr_array mr_listener mr_declared_input mr_place mr_folding".split()
PLAIN += ["mr_layout"]


def preprocess_or_parse(include, *options):
    headers = sorted((include / "millrace").iterdir())
    source = "".join(f"#include <millrace/{header.name}>\n" for header in headers)
    command = ["clang", "-xc", "-std=c11", "-I", include, *options, "-"]
    return subprocess.check_output(command, input=source, text=True)


def type_of(node):
    return node["type"]["qualType"].replace("_Bool", "bool")


def members(node, kind):
    return [member for member in node.get("inner", []) if member["kind"] == kind]


def enumerators(node):
    for member in members(node, "EnumConstantDecl"):
        assert "inner" in member, f"{member['name']} needs a value of its own"
        yield f"constant {member['name']} = {member['inner'][0]['value']}"


def layout(name, node):
    """The fields' order and types fix their offsets, and read the same on every platform."""
    fields = members(node, "FieldDecl")
    for place, field in enumerate(fields):
        yield f"field {name}.{field['name']} = {place}, {type_of(field)}"
    if name in PLAIN:
        yield f"fields of {name} = {len(fields)}"


def c_facts(include=ROOT / "include"):
    tree = json.loads(preprocess_or_parse(include, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    nodes, types = tree["inner"], []
    for before, node in zip(nodes, nodes[1:]):
        name = node.get("name", "")
        if node["kind"] == "EnumDecl":
            yield from enumerators(node)
        elif node["kind"] == "FunctionDecl" and name.startswith("mr_"):
            yield f"function {name} = {type_of(node)}"
        elif node["kind"] == "TypedefDecl" and name.startswith("mr_"):
            types.append(name)
            yield from layout(name, before)
    yield from words("types", types)
    macros = re.findall(r"^#define (MR_[^ ]+)", preprocess_or_parse(include, "-E", "-dM"), re.M)
    yield from words("macros", sorted(macros))


def dialect_facts():
    """The words that the manual promises, and that something defines."""
    files = [*ROOT.glob("kernels/prelude/*"), *ROOT.glob("engine/plan/code/*.c")]
    defined = set(re.findall(r"\w+", "".join(file.read_text() for file in files)))
    promised = re.findall(r"\b(?:mr|MR)_\w+", (ROOT / "docs/kernels.md").read_text())
    return words("kernel dialect", sorted(defined.intersection(promised)))


# ---- The program


def ask(*arguments):
    return json.loads(millrace(*arguments, env={"XDG_DATA_HOME": Path.cwd()}).stdout)


def unit_facts():
    for unit in sorted(ask("units", "--json"), key=lambda unit: unit["type"]):
        name, attributes = unit["type"], unit["attributes"]
        needs = sorted(each["name"] for each in attributes if each["required"])
        outputs = [each["name"] for each in attributes if each["kind"] == "output"]
        gives = outputs[0] if outputs else "nothing"
        yield f"unit {name} = needs {' '.join(needs) or 'nothing'}, gives {gives}"
        for each in attributes:
            more = [f", {key} {each[key]}" for key in ("default", "range") if each.get(key)]
            yield f"attribute {name}.{each['name']} = {each['kind']}{''.join(more)}"
            yield from words(f"choices of {name}.{each['name']}", each.get("choices"))


def workflow_facts():
    for workflow in ask("workflows", "--json"):
        name = workflow["name"]
        needs = sorted(each["name"] for each in workflow["params"] if each["default"] is None)
        yield f"workflow {name} = needs {' '.join(needs) or 'nothing'}"
        for each in workflow["params"]:
            if each["default"] is not None:
                yield f"parameter {name}.{each['name']} = {json.dumps(each['default'])}"


def command_facts():
    for command in re.findall(r"^  ([a-z-]+) ", millrace("--help").stdout, re.M):
        lines = re.findall(r"^ +(?:(-\w), )?(--[\w-]+=?)", millrace(command, "--help").stdout, re.M)
        yield from words(f"flags of {command}", [flag for line in lines for flag in line if flag])


SAMPLE = """params: {n: 4}
units:
  x: {type: linspace, start: 0, stop: 1, count: $n}
  shown: {type: print, in: x}
  saved: {type: write, in: x, path: x.npy}
"""
# Objects whose keys are the user's names or the device's, and not ours.
FREE = {"results", "params", "parameters", "ratings", "attributes"}
# Other properties are there only on some devices.
PROPERTIES = """id backend type name vendor driver compute_units clock_mhz memory_bytes
    max_alloc_bytes local_memory_bytes f64 ratings""".split()
JSON_TYPES = {
    str: "text",
    bool: "flag",
    int: "number",
    float: "number",
    list: "list",
    dict: "object",
}


def gather_keys(found, path, value):
    if isinstance(value, list):
        for item in value:
            gather_keys(found, f"{path}[]", item)
    elif isinstance(value, dict) and path.rpartition(".")[2] not in FREE:
        for key, item in value.items():
            found[path].add(key if item is None else f"{key}/{JSON_TYPES[type(item)]}")
            gather_keys(found, f"{path}.{key}", item)


def json_facts():
    Path("sample.yaml").write_text(SAMPLE)
    millrace("run", "sample.yaml", "--report", "report", "--trace", "trace")
    millrace("run", "sample.yaml", "--sweep", "n=4,", "--report", "sweep")
    documents = {name: json.loads(Path(name).read_text()) for name in ("report", "trace", "sweep")}
    documents["dump"] = ask("run", "sample.yaml", "--dry-run", "--dump-format", "json")
    documents["devices"] = [
        {key: device[key] for key in PROPERTIES if key in device}
        for device in ask("devices", "--json")
    ]
    small = "--types c128 --size 20"
    for line in (
        *("check sample.yaml", "bench sample.yaml", "plan reaction-diffusion", "inspect x.npy"),
        *("units", "workflows", "tune --show", f"rate {small}", f"perf {small}"),
    ):
        documents[line.split()[0]] = ask(*line.split(), "--json")
    found = defaultdict(set)
    for name, document in documents.items():
        gather_keys(found, name, document)
    for path, keys in found.items():
        # A key that was seen both with a value and as null is listed once.
        typed = {key.partition("/")[0] for key in keys if "/" in key}
        yield from words(f"keys of {path}", sorted(keys - typed))


def facts():
    """Makes files in the current folder."""
    parts = (c_facts, dialect_facts, unit_facts, workflow_facts, command_facts, json_facts)
    return [fact for part in parts for fact in part()]


# ---- The record


def claims(lines):
    for line in lines:
        listing = re.fullmatch(r"([^=:]+): (.*)", line)
        yield from (f"{listing[1]}: {word}" for word in listing[2].split()) if listing else [line]


def broken(recorded, found):
    """What was recorded, and no longer holds."""
    holding = set(claims(found))
    return [claim for claim in claims(recorded) if claim not in holding]


def read_record():
    return [line for line in RECORD.read_text().splitlines() if not line.startswith("#")]


if __name__ == "__main__":
    os.environ["XDG_CACHE_HOME"] = str(BUILD / "test-home/cache")
    os.environ.pop("MILLRACE_PLUGIN_PATH", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        present = facts()
    for claim in broken(read_record(), present):
        print("No longer holds:", claim)
    RECORD.write_text("\n".join([HEAD, *present, ""]))
