"""Our side of what one person waits for: the bundled model, as the README uses it."""

import functools
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.speed.worker import Work, compete, passage_file, read_job


def asker(job: dict[str, Any]) -> Work:
    def ask(turn: dict[str, str]) -> None:
        flags = [f"--passage_file={passage_file(job, turn)}", f"--question={turn['question']}"]
        command = Path(sys.executable).with_name("cat-bert")
        subprocess.run([command, "ask", *flags], check=True, capture_output=True)

    return lambda turns: list(map(ask, turns))


def answerer(job: dict[str, Any]) -> Work:
    from cat_bert import Reader

    reader = Reader.load()
    return lambda turns: [reader.conversation(t["passage"]).ask(t["question"]) for t in turns]


def main() -> None:
    job = read_job()
    build = asker if job["mode"] == "first_answer" else answerer
    compete(job, functools.partial(build, job), {}, ["ai-edge-litert"])


if __name__ == "__main__":
    main()
