"""Our search beside Haystack, sentence-transformers and an earlier checkout. Run it when idle."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from cat_bert import Documents
from cat_bert.core.storage import adapters
from cat_bert.reader.search import model_files
from data_prep.bundled.question_sets import QuestionSet, question_sets

PEERS = flags.DEFINE_string("peer_python", None, "Has peers.txt installed.", required=True)
EARLIER = flags.DEFINE_string("earlier_checkout", None, "To time beside this one.")
ONLY = flags.DEFINE_multi_enum("only", ["recall", "speed"], ["recall", "speed"], "What to measure.")
ROOT = Path(__file__).parents[2]
_ROUNDS, _QUESTIONS, _EMBEDDED = 3, 12, 192
# It runs in any release.
_ANSWERING = """import json, statistics, sys, time, cat_bert
job, seconds = json.load(open(sys.argv[1])), []
reader, documents = cat_bert.Reader.load(), cat_bert.Documents.load(job["folder"])
for question in job["questions"]:
    start = time.perf_counter()
    reader.conversation(documents).ask(question)
    seconds.append(time.perf_counter() - start)
print(json.dumps({"seconds": statistics.median(seconds[1:])}))"""
# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURING = """import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run(*command: Any, folder: Any = ROOT) -> tuple[str, float, float]:
    """Its last line, its seconds and its peak GB."""
    start, measured = time.perf_counter(), [sys.executable, "-c", _MEASURING, *map(str, command)]
    done = subprocess.run(measured, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    *_, line, kilobytes = done.stdout.splitlines()
    return line, time.perf_counter() - start, int(kilobytes) / 1e6


def write_job(
    scratch: Path, questions: list[str], question_set: QuestionSet
) -> tuple[Path, Documents]:
    documents = Documents.load(question_set.folder)
    assert (search := documents.retriever.ranker) and search.vectors
    passages = [search.corpus.chunk(at).passage for at in range(search.corpus.size)]
    np.save(scratch / "vectors.npy", search.vectors._matrix[search.vectors._rows])
    job = {role: pin["model"] for role, pin in json.loads(model_files._PINS.read_bytes()).items()}
    job |= {"reader": adapters.read_manifest(adapters.BUNDLED_FOLDER).base, "questions": questions}
    job |= {"passages": passages, "sample": random.Random(0).sample(passages, _EMBEDDED)}
    job |= {"vectors": str(scratch / "vectors.npy"), "folder": str(question_set.folder.absolute())}
    (path := scratch / "job.json").write_text(json.dumps(job))
    return path, documents


def recall(scratch: Path) -> None:
    """Haystack keeps no conversation, so it gets each question alone, and with the one before."""
    ranks = defaultdict(list)
    for each in question_sets(for_fitting=False):
        asked = [
            (way, question, " ".join(q.text for q in talk[max(at - back, 0) : at + 1]))
            for way, back in (("alone", 0), ("joined", 1))
            for talk in each.conversations
            for at, question in enumerate(talk)
            if question.is_answerable and (not back or any(len(t) > 1 for t in each.conversations))
        ]
        job, documents = write_job(scratch, [text for *_, text in asked], each)
        found = json.loads(
            run(PEERS.value, "-m", "benchmarks.speed.haystack_pipeline", "rank", job)[0]
        )
        assert documents.retriever.ranker
        for (way, question, _), numbers in zip(asked, found, strict=True):
            chunks = map(documents.retriever.ranker.corpus.chunk, numbers)
            ranks[each.group, way].append(
                [question.is_answered_by(p.document.name, p.text) for p in chunks]
            )
    for (group, way), rows in ranks.items():
        shares = {f"among_{k}": round(100 * np.mean([any(r[:k]) for r in rows])) for k in (1, 5)}
        print(json.dumps({"set": group, "haystack": way, **shares}), flush=True)


def speed(scratch: Path) -> None:
    """On PostgreSQL's manual. The sides take turns, and each figure is the median of the rounds."""
    manual = next(question_sets(for_fitting=False))
    questions = [question.text for talk in manual.conversations for question in talk][:_QUESTIONS]
    job, documents = write_job(scratch, questions, manual)
    assert documents.retriever.ranker and documents.retriever.ranker.vectors
    sample, figures = json.loads(job.read_bytes())["sample"], defaultdict(list)
    peer, ours = (
        [PEERS.value, "-m", "benchmarks.speed.haystack_pipeline"],
        [sys.executable, "-c", _ANSWERING, job],
    )
    ask = [sys.executable, "-m", "cat_bert", "ask", f"--question={questions[0]}"]
    for _ in range(_ROUNDS):
        sides = {"ours": run(*ours), "haystack": run(*peer, "answer", job)}
        sides |= {"earlier": run(*ours, folder=EARLIER.value)} if EARLIER.value else {}
        for name, (line, _, gigabytes) in sides.items():
            figures[f"question_seconds_{name}"].append(json.loads(line)["seconds"])
            figures[f"gigabytes_{name}"].append(gigabytes)
        figures["ask_seconds_manual"].append(
            run(*ask, f"--documents={manual.folder.absolute()}")[1]
        )
        figures["ask_seconds_short"].append(
            run(*ask, "--passage_file=cat_bert/bundled/sample/passage.txt")[1]
        )
        start = time.perf_counter()
        for first in range(0, _EMBEDDED, 16):
            documents.retriever.ranker.vectors.embedder.embed_passages(sample[first : first + 16])
        figures["parts_a_second_ours"].append(_EMBEDDED / (time.perf_counter() - start))
        figures["parts_a_second_peer"].append(
            json.loads(run(*peer, "embed", job)[0])["parts_a_second"]
        )
    print(json.dumps({name: round(statistics.median(x), 2) for name, x in figures.items()}))


def main(_: list[str]) -> None:
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
    with tempfile.TemporaryDirectory() as scratch:
        for name in ONLY.value:
            {"recall": recall, "speed": speed}[name](Path(scratch))


if __name__ == "__main__":
    app.run(main)
