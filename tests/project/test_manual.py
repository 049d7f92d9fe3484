"""The manual's examples run, its links lead somewhere, and what is generated is current."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, millrace

jsonschema = pytest.importorskip("jsonschema")
yaml = pytest.importorskip("yaml")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in PAGES if page.exists()]


def generated(what):
    script = ROOT / "packaging/reference.py"
    return subprocess.check_output([sys.executable, script, PROGRAM, what], encoding="utf-8")


def examples(page):
    blocks = re.findall(r"^( *)```yaml\n(.*?)^\1```", page.read_text(), re.M | re.S)
    return [textwrap.dedent(text) for _, text in blocks]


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
    for bad in (good | {"op": "summ"}, good | {"axsi": 0}, {"type": "reduce"}, {"in": "x"}):
        assert not schema.is_valid({"units": {"y": bad}})


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, schema):
    """A page's examples run in order, in one folder. One that starts `# NAME.yaml` is saved so.

    One that needs the reader's own data or plugins is only held against the schema.
    """
    texts = examples(page)
    named = [re.match(r"# *([\w-]+\.yaml)", text) for text in texts]
    files = [name[1] if name else f"example-{i}.yaml" for i, name in enumerate(named)]
    for file, text in zip(files, texts):
        Path(file).write_text(text)
    for file, text in zip(files, texts):
        document = yaml.safe_load(text)
        schema.validate(document)
        lacks_value = None in (document.get("params") or {}).values()
        if not (lacks_value or "inputs" in document or "plugins" in document):
            millrace("run", file, "--quiet")


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_tutorial_quotes_its_example():
    source = (ROOT / "examples/sobel.c").read_text() + (ROOT / "examples/sobel.cl").read_text()
    quoted = re.findall(
        r"^```c\n(.*?)^```", (ROOT / "docs/custom-units.md").read_text(), re.M | re.S
    )
    assert quoted and all(piece in source for piece in quoted)
