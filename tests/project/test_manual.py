"""The manual's examples run, its links lead somewhere, and what is generated is current."""

import functools
import json
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, ROOT, close, millrace, run, workflow

jsonschema = pytest.importorskip("jsonschema")
yaml = pytest.importorskip("yaml")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in PAGES if page.exists()]


def generated(what):
    script = ROOT / "packaging/reference.py"
    return subprocess.check_output([sys.executable, script, PROGRAM, what], encoding="utf-8")


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", page.read_text(), re.M | re.S)
    return [textwrap.dedent(text) for _, text in found]


def typed_commands(page):
    """The arguments of every `millrace ...`: in a script, in a block or in a sentence."""
    if page.suffix == ".md":
        lines = re.findall(r"`(millrace [^`]+)`", page.read_text().replace("\n", " "))
        shown = "".join(blocks(page, "sh") + blocks(page, "console"))
        lines += shown.replace("\\\n", "").splitlines()
    else:
        lines = page.read_text().replace("\\\n", "").splitlines()
    found = [re.search(r"(?:^|[ /])millrace ([^|&>#]+)", line) for line in lines]
    return [shlex.split(match[1]) for match in found if match]


@functools.cache
def flags_of(command):
    return set(re.findall(r"--[a-z-]+", millrace(command, "--help").stdout))


def loosely(text):
    """Without a table's spacing, and the last digits, in which devices may differ."""
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.4g}", " ".join(text.split()))


def check_session(session):
    command, *shown = session.splitlines()
    done = millrace(*shlex.split(command)[2:], status=None)
    for line in shown:
        assert line == "..." or loosely(line) in loosely(done.stdout + done.stderr)


@pytest.fixture(scope="module")
def schema():
    document = json.loads(generated("schema"))
    jsonschema.Draft7Validator.check_schema(document)
    return jsonschema.Draft7Validator(document)


def test_the_unit_reference_is_current():
    advice = "run: packaging/reference.py build/tools/millrace units >docs/units.md"
    assert (ROOT / "docs/units.md").read_text() == generated("units"), advice


def test_the_schema_takes_shipped_workflows_and_finds_mistakes(schema):
    for file in [*ROOT.glob("workflows/**/*.yaml"), *ROOT.glob("examples/*.yaml")]:
        schema.validate(yaml.safe_load(file.read_text()))
    good = {"type": "reduce", "in": "x", "op": "sum"}
    assert schema.is_valid({"units": {"y": good, "z": good | {"op": "$op"}}})
    assert schema.is_valid({"units": {"y": good}, "outputs": {"twice": "2 * y"}})
    for bad in (good | {"op": "summ"}, good | {"axsi": 0}, {"type": "reduce"}, {"in": "x"}):
        assert not schema.is_valid({"units": {"y": bad}})


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "yaml")], ids=lambda p: p.name)
@pytest.mark.optimised
def test_examples_run(page, schema):
    """A page's workflows run in order, in one folder, and then the commands that name them.

    One that starts `# NAME.yaml` is saved so. One that needs the reader's own data or plugins is
    only held against the schema.
    """
    texts = blocks(page, "yaml")
    named = [re.match(r"# *([\w-]+\.yaml)", text) for text in texts]
    files = [name[1] if name else f"example-{i}.yaml" for i, name in enumerate(named)]
    for file, text in zip(files, texts):
        Path(file).write_text(text)
    for file, text in zip(files, texts):
        document = yaml.safe_load(text)
        schema.validate(document)
        if "inputs" in document:
            given = ", ".join(f"{name}: [[1, 2], [3, 4]]" for name in document["inputs"])
            millrace("check", workflow(f"x: {{type: workflow, path: {file}, with: {{{given}}}}}"))
        elif "attributes" in document:
            millrace("units", "--plugin", file)
        elif set(document.get("plugins", ())) <= set(files) and None not in (
            (document.get("params") or {}).values()
        ):
            millrace("run", file, "--quiet")

    sessions = blocks(page, "console")
    for session in sessions:
        check_session(session)
    for arguments in typed_commands(page):
        if set(arguments) & set(files) and shlex.join(arguments) not in "".join(sessions):
            millrace(*arguments)


def test_commands_have_their_flags_and_workflows_their_parameters():
    installed = json.loads(millrace("workflows", "--json").stdout)
    parameters = {each["name"]: {one["name"] for one in each["params"]} for each in installed}
    pages = [*PAGES, *ROOT.glob("examples/slurm/*")]
    typed = [(page.name, *arguments) for page in pages for arguments in typed_commands(page)]
    assert len(typed) > 40
    for page, command, *rest in typed:
        if command in ("COMMAND", "--version"):
            continue
        assert {word for word in rest if word.startswith("--")} <= flags_of(command), (page, rest)
        if command in ("run", "plan", "bench") and rest and re.fullmatch(r"[a-z][a-z-]*", rest[0]):
            settings = [b for a, b in zip(rest, rest[1:]) if a in ("--set", "--sweep")]
            assert {text.split("=")[0] for text in settings} <= parameters[rest[0]], (page, rest)


def test_the_dialect_s_example():
    (code,) = blocks(ROOT / "docs/kernels.md", "c")
    Path("differences.cl").write_text(code)
    x = np.float32([[1, 4, 9, 16], [0, 2, 1, 7]])
    out = run("y: {type: kernel, in: {in: x}, file: differences.cl, shape: [2, 3]}", x=x)
    close(out["y"], np.diff(x))


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_page_on_units_quotes_its_example():
    source = (ROOT / "examples/sobel.c").read_text() + (ROOT / "examples/sobel.cl").read_text()
    quoted = blocks(ROOT / "docs/custom-units.md", "c")
    assert quoted and all(loosely(piece) in loosely(source) for piece in quoted)
