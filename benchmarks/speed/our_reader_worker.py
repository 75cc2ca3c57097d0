"""Our latency, for `compare.py`: the bundled model, as the README uses it."""

import functools
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.speed.worker import Work, passage_file, read_job, serve_rounds


def cold_start(job: dict[str, Any]) -> Work:
    def ask(turn: dict[str, str]) -> None:
        flags = [f"--passage_file={passage_file(job, turn)}", f"--question={turn['question']}"]
        command = Path(sys.executable).with_name("cat-bert")
        subprocess.run([command, "ask", *flags], check=True, capture_output=True)

    return lambda turns: list(map(ask, turns))


def warm_reader(job: dict[str, Any]) -> Work:
    from cat_bert import Reader

    reader = Reader.load()
    return lambda turns: [reader.conversation(t["passage"]).ask(t["question"]) for t in turns]


def main() -> None:
    job = read_job()
    build = cold_start if job["mode"] == "first_answer" else warm_reader
    serve_rounds(job, functools.partial(build, job), {}, ["ai-edge-litert"])


if __name__ == "__main__":
    main()
