"""Prints how many TAP tests passed, failed and were skipped, from meson's testlog.json."""

import json
import re
import sys
from pathlib import Path

passed = failed = skipped = 0
for record in Path(sys.argv[1]).read_text().splitlines():
    program = json.loads(record)
    good = re.findall(r"^ok\b.*", program["stdout"], re.M)
    bad = re.findall(r"^not ok\b", program["stdout"], re.M)
    left_out = sum("# SKIP" in line.upper() for line in good)
    passed += len(good) - left_out
    skipped += left_out
    # A program that crashed or timed out may not have said "not ok".
    failed += max(len(bad), int(program["result"] not in ("OK", "SKIP")))
print(passed, failed, skipped)
