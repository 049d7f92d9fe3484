"""Prints the records of trials as a table, and sums them up."""

import statistics

from trial import Record


def best_peer(record: Record) -> tuple[float, str] | None:
    timed = [(entry["ms"], peer) for peer, entry in record["peers"].items() if "ms" in entry]
    return min(timed, default=None)


def speed(record: Record, run: Record) -> float | None:
    best = best_peer(record)
    return best[0] / run["ms"] if best and "ms" in run else None


def label(record: Record, run: Record) -> str:
    """The device, and the program's number if there are several."""
    programs = list(dict.fromkeys(other["millrace"] for other in record["runs"]))
    number = f" #{programs.index(run['millrace']) + 1}" if len(programs) > 1 else ""
    return f"{run['device']}{number}"


def print_heading(record: Record, peers: list[str]) -> None:
    cells = ["Job", *(f"{peer}: ms" for peer in peers)]
    for run in record["runs"]:
        cells += [f"{label(record, run)}: ms", "Launches", "Speed"]
    print(f"\nThe {record['set']} set\n\n|", " | ".join(cells), "|\n|" + "---|" * len(cells))


def print_row(record: Record, peers: list[str]) -> None:
    def milliseconds(entry: Record) -> str:
        return f"{entry['ms']:.3g}" if "ms" in entry else "FAILED" if entry else "-"

    mark = "*" if record["reused"] else ""
    cells = [record["job"], *(milliseconds(record["peers"].get(peer, {})) + mark for peer in peers)]
    for run in record["runs"]:
        ratio = speed(record, run)
        cells += [milliseconds(run), str(run.get("launches", "-"))]
        cells.append(f"{ratio:.2f}" if ratio else "-")
    print("|", " | ".join(cells), "|", flush=True)


def summarise(records: list[Record]) -> list[Record]:
    """For each program and device, the geometric mean and the worst of one set's speeds."""
    summaries = []
    for place, run in enumerate(records[0]["runs"]):
        speeds = {r["job"]: ratio for r in records if (ratio := speed(r, r["runs"][place]))}
        summary = {"set": records[0]["set"], "label": label(records[0], run), "speeds": speeds}
        summary["left_out"] = [r["job"] for r in records if r["job"] not in speeds]
        if speeds:
            summary["mean"] = statistics.geometric_mean(speeds.values())
            summary["worst"] = min(speeds, key=speeds.__getitem__)
        summaries.append(summary)
    return summaries


def print_summary(summary: Record) -> None:
    parts, speeds = [], summary["speeds"]
    if speeds:
        parts.append(f"geometric mean {summary['mean']:.2f} over {len(speeds)} jobs")
        parts.append(f"worst {speeds[summary['worst']]:.2f} ({summary['worst']})")
    if summary["left_out"]:
        parts.append(f"LEFT OUT: {', '.join(summary['left_out'])}")
    print(f"{summary['set']}, {summary['label']}: {'; '.join(parts)}")


def failures(record: Record) -> list[str]:
    entries = [*record["peers"].items(), *((label(record, run), run) for run in record["runs"])]
    return [f"{record['job']}, {who}: {e['error']}" for who, e in entries if "error" in e]
