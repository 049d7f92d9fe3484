#!/usr/bin/env python3
"""Times Millrace beside PyTorch, JAX and CuPy on an NVIDIA GPU, and checks its results.

Prints a table, and draws it in speed.svg in the current folder.
"""

import sys
from pathlib import Path

import numpy as np
import peers
from common import ROOT, agrees, parse_options, time_peer, workflow

LIBRARIES = ("torch", "jax", "cupy")


def chart(speeds: dict[str, float]) -> str:
    """A bar for each job, with a line at the best peer's speed."""
    left, row = 130, 24
    scale, bottom = 440 / max(*speeds.values(), 1), 34 + row * len(speeds)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="630" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="20" font-weight="bold">Speed over the best peer</text>',
    ]
    for place, (name, speed) in enumerate(speeds.items()):
        top, width = 34 + row * place, speed * scale
        parts += [
            f'<text x="{left - 8}" y="{top + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{top}" width="{width:.0f}" height="18" fill="#4c8cbf"/>',
            f'<text x="{left + max(width, scale) + 6:.0f}" y="{top + 14}">{speed:.2f}</text>',
        ]
    parts += [
        f'<path d="M{left + scale:.0f} 30V{bottom}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{left + scale:.0f}" y="{bottom + 16}" text-anchor="middle">best peer</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> int:
    options = parse_options(__doc__, peers.JOBS)
    versions = [f"{m.__name__} {m.__version__}" for m in map(sys.modules.__getitem__, LIBRARIES)]
    print(", ".join(versions), end="\n\n")
    print("| Job | Best peer | ms |", *(f"{device}: ms | Speed |" for device in options.device))
    print("|---|---|---|" + "---|---|" * len(options.device))
    speeds: dict[str, float] = {}
    all_right = True
    for name in options.job:
        job = peers.JOBS[name]()
        best, peer = min((time_peer(call, peers.wait), peer) for peer, call in job.peers.items())
        cells = [name, peer, f"{best:.3g}"]
        text = (ROOT / f"bench/jobs/{job.workflow}.yaml").read_text()
        with workflow(options.millrace, text, job.inputs) as ours:
            for device in options.device:
                ms = ours.time(device, **job.timed)
                got = ours.result(device, **(job.checked or job.timed))
                right = agrees(got, np.asarray(job.want), job.tolerance)
                all_right &= right
                speeds.setdefault(name, best / ms)
                cells += [f"{ms:.3g}", f"{best / ms:.2f}" if right else "WRONG"]
        print("|", " | ".join(cells), "|", flush=True)
    Path("speed.svg").write_text(chart(speeds))
    return not all_right


if __name__ == "__main__":
    sys.exit(main())
