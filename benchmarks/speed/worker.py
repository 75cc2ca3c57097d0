"""The loop of each process that `compare.py` times: tune, then run rounds on request.

It needs only the standard library, since the peers run it in their own environment.
"""

import importlib.metadata
import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Window = dict[str, list[int]]
Work = Callable[[Sequence[Any]], object]  # On windows, or on questions with their passages.

BATCH_SIZE = 12
DROPOUT = 0.1


def read_job() -> dict[str, Any]:
    return json.loads(Path(sys.argv[1]).read_text()) | {"mode": sys.argv[2]}


def passage_file(job: dict[str, Any], turn: dict[str, str]) -> Path:
    path = Path(job["scratch"], "passage.txt")
    path.write_text(turn["passage"], encoding="utf-8")
    return path


def seconds(work: Work, windows: Sequence[Window]) -> float:
    start = time.perf_counter()
    work(windows)
    return time.perf_counter() - start


def peak_gb() -> float:
    """Not from getrusage, whose figure starts at the parent process's."""
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1e6


def serve_rounds(
    job: dict[str, Any], build: Callable[..., Work], choices: dict[str, list], packages: list[str]
) -> None:
    """Tunes one setting at a time from the first of each `choices`, until none improves."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What libraries print must not mix with the replies.
    tried: dict[str, float] = {}

    def cost(settings: dict[str, Any]) -> float:
        if (key := " ".join(f"{name}={value}" for name, value in settings.items())) not in tried:
            work = build(**settings)
            work(job["tuning"][:4])
            tried[key] = seconds(work, job["tuning"])
        return tried[key]

    best, previous = {name: values[0] for name, values in choices.items()}, None
    while best != previous:
        previous = best
        for name, values in choices.items():
            if len(values) > 1:
                best = min((best | {name: value} for value in values), key=cost)
    work = build(**best)
    work(job["rounds"][0])
    versions = {name: importlib.metadata.version(name) for name in packages}
    rates = {key: round(len(job["tuning"]) / elapsed, 2) for key, elapsed in tried.items()}
    print(json.dumps({"settings": best, "versions": versions, "tried": rates}), file=replies)
    for line in sys.stdin:
        elapsed = seconds(work, job["rounds"][int(line)])
        print(json.dumps({"seconds": elapsed, "peak_gb": peak_gb()}), file=replies)
