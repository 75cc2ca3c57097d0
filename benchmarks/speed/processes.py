"""Runs a command in a process of its own, for its time and peak memory."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
CAT_BERT = (sys.executable, "-m", "cat_bert")
# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True)
print(f"\\n{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}")"""


class Measured(NamedTuple):
    last_line: str
    seconds: float
    peak_gb: float


def measure(*command: str | Path, cwd: str | Path | None = None) -> Measured:
    launcher, start = [sys.executable, "-c", _LAUNCHER, *command], time.perf_counter()
    process = subprocess.run(launcher, cwd=cwd, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stderr[-3000:])
    *_, last_line, kilobytes = ["", *filter(None, process.stdout.splitlines())]
    return Measured(last_line, time.perf_counter() - start, int(kilobytes) / 1e6)
