"""What the tests of streaming share."""

import json

from harness import millrace, run, workflow

LIMIT = 160 << 10


def streamed(text, limit=LIMIT, arguments=(), **more):
    out = run(text, "--memory", limit, *arguments, **more)
    assert out.report["chunks"] > 1
    assert out.report["peak_device_bytes"] <= limit
    return out


def stages(file, *arguments):
    return json.loads(millrace("plan", file, "--json", *arguments).stdout)["stages"]


def planned(text, outputs=("y",), limit=LIMIT, **inputs):
    return stages(workflow(text, outputs, **inputs), "--memory", limit)


def steps(plan, kind):
    return [step["name"] for stage in plan for step in stage["steps"] if step["kind"] == kind]
