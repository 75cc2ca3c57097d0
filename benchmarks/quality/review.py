"""How often `cat-bert review` quotes the annotated clause of an agreement, and how long it takes.

python -m benchmarks.quality.review --questions_dir=questions --everyday_dir=everyday
"""

import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from absl import app, flags

from cat_bert import Documents, Reader
from cat_bert.apps.review.asking import Review
from cat_bert.apps.review.cells import Cell
from cat_bert.apps.review.journal import Journal
from cat_bert.apps.review.questions import Question
from data_prep.bundled.public import rows_of
from data_prep.bundled.question_sets import QUESTIONS, held_out_rows

SCORED = flags.DEFINE_integer("scored", 95, "The most held-out agreements to score.")
TIMED = flags.DEFINE_integer("timed", 95, "The most agreements to time the command on.")
TIMED_QUESTIONS = flags.DEFINE_integer("timed_questions", 10, "How many to ask of each.")


class Scored(NamedTuple):
    cell: Cell
    overlaps: bool


def main(_: Sequence[str]) -> None:
    logging.getLogger("cat_bert").setLevel(logging.WARNING)
    folder = Path(QUESTIONS.value)
    texts = {row["name"]: row["text"] for row in rows_of(folder / "contracts_documents.jsonl")}
    rows = rows_of(folder / "contracts_questions.jsonl")
    names = random.Random(0).sample(sorted(texts), len(texts))
    held_out: dict[str, list[dict]] = defaultdict(list)
    for row in held_out_rows("contracts", for_fitting=False):
        held_out[row["about"]].append(row)
    with tempfile.TemporaryDirectory() as scratch:
        if chosen := [name for name in names if name in held_out][: SCORED.value]:
            reader, work = Reader.load(), Path(scratch)
            found = []
            for name in chosen:
                scored = list(_score(reader, work / name, texts[name], held_out[name]))
                found.append(scored)
                overlapping = sum(each.overlaps for each in scored)
                print(f"{name}: {overlapping} of {len(scored)}", file=sys.stderr)
            print(json.dumps(_summary(found), indent=2), flush=True)
        if timed := {name: texts[name] for name in names[: TIMED.value]}:
            questions = list(dict.fromkeys(row["question"] for row in rows))
            questions = questions[: TIMED_QUESTIONS.value]
            print(json.dumps(_time(Path(scratch), timed, questions), indent=2))


def _score(reader: Reader, path: Path, text: str, rows: list[dict]) -> Iterator[Scored]:
    """Only the questions for which this agreement has an annotated clause."""
    path.write_text(text, "utf-8")
    documents = Documents.load(path)
    read = documents.text(documents.names[0])
    questions = [Question(row["question"], row["id"]) for row in rows]
    [found] = Review(reader, questions, Journal(path)).rows(documents, documents.names)
    for cell, row in zip(found.cells, rows, strict=True):
        start = cell.start or 0
        end = start + len(cell.quotation)
        clauses = [(at := read.index(clause), at + len(clause)) for clause in row["evidence"]]
        yield Scored(cell, any(first < end and start < last for first, last in clauses))


def _summary(by_agreement: list[list[Scored]]) -> dict[str, object]:
    cells = [each for scored in by_agreement for each in scored]
    answered = [each for each in cells if each.cell.kind != "none"]
    groups = {
        "all": cells,
        "answered": answered,
        "answered and sure": [each for each in answered if not each.cell.is_unsure],
        "no answer, so the closest passage": [each for each in cells if each.cell.kind == "none"],
    }
    rng = random.Random(0)
    resampled = sorted(
        mean(e.overlaps for s in rng.choices(by_agreement, k=len(by_agreement)) for e in s)
        for _ in range(1000)
    )
    return {
        "agreements": len(by_agreement),
        "95% interval of all, over agreements": [round(resampled[at], 3) for at in (25, 974)],
    } | {
        name: {
            "cells": len(group),
            "overlap": sum(each.overlaps for each in group),
            "median characters quoted": median([len(e.cell.quotation) for e in group] or [0]),
        }
        for name, group in groups.items()
    }


def _time(work: Path, texts: dict[str, str], questions: list[str]) -> dict[str, float]:
    """The whole command, with the models downloaded and no file yet in the saved index."""
    (work / "timed").mkdir()
    for name, text in texts.items():  # A new file name misses the embedding cache.
        (work / "timed" / f"{work.name} {name}").write_text(text, "utf-8")
    (work / "questions").write_text("\n".join(questions), "utf-8")
    command = [sys.executable, "-m", "cat_bert", "review", f"--documents={work}/timed"]
    command += [f"--questions_file={work}/questions", f"--output_file={work}/table.xlsx"]
    began, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, check=True, stdout=sys.stderr)
    return {
        "agreements": len(texts),
        "questions": len(questions),
        "seconds": round(time.perf_counter() - began, 1),
        "processor seconds": round(sum(os.times()[2:4]) - before, 1),
    }


if __name__ == "__main__":
    app.run(main)
