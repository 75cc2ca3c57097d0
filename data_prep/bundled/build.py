"""Writes the task files that `cat-bert train --recipe=bundled` trains the bundled model on.

Each task gets a train file, a held-out file to calibrate or score on, and a short dev file.
"""

import json
import logging
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from absl import app, flags

from cat_bert.config import LONG_ANSWERS
from cat_bert.research.tasks import dataset_task
from data_prep.bundled import (
    collections,
    made_up,
    manuals,
    mixture,
    near_misses,
    public,
    templates,
    written,
)
from data_prep.bundled.examples import Case, Example, holds_out

_DEV_QUESTIONS = 12  # A run ends by scoring these, which on a CPU must not take long.

logger = logging.getLogger(__name__)


def write_public_task(task: str, sources: Iterable[Path], folder: Path) -> None:
    """In its own layout, with a story or a paragraph to each record."""
    splits: dict[str, list[Any]] = {"train": [], "held_out": [], "dev": []}
    questions = 0
    for entry in (each for path in sources for each in json.loads(path.read_bytes())["data"]):
        if task == "coqa":
            records = [entry] * (entry["source"] in public.OPEN_SOURCES)
        else:
            records = [entry | {"paragraphs": [paragraph]} for paragraph in entry["paragraphs"]]
        for record in records:
            dialogues = list(dataset_task(task).layout.parse(record, 1))
            is_held_out = any(holds_out(dialogue.passage) for dialogue in dialogues)
            splits["held_out" if is_held_out else "train"].append(record)
            if is_held_out and questions < _DEV_QUESTIONS:
                splits["dev"].append(record)
                questions += sum(len(dialogue.turns) for dialogue in dialogues)
    for split, records in splits.items():
        _write(folder / task / f"{split}.json", [{"data": records}])


def write_long_answers(cases: Sequence[Case], windows: int, piece: int, folder: Path) -> None:
    drawn, scored = list(mixture.drawn(cases, windows, piece)), list(mixture.to_score(cases))
    available = Counter(case.kind for case in cases if case.examples and not case.is_held_out)
    for kind in mixture.PERCENT_OF_WINDOWS:
        own = [case for case in drawn if case.kind == kind]
        labels = [example.is_answerable for case in own for example in case.examples]
        logger.info(
            "%s: %d cases of %d, with %d positives and %d negatives",
            *(kind, len(own), available[kind], sum(labels), labels.count(False)),
        )
    Random(piece).shuffle(drawn)  # Training takes a batch of neighbouring windows.
    # The task's scorer compares with `answer`, and this head gives the long one.
    dev = [
        case._replace(examples=[Example(e.query, e.long_answer or e.answer) for e in case.examples])
        for case in scored
        if case.kind == "everyday"
    ]
    for split, some in (("train", drawn), ("held_out", scored), ("dev", dev)):
        rows = [
            example.as_dialogue(f"{case.kind}/{number}/{at}")
            for number, case in enumerate(some)
            for at, example in enumerate(case.examples)
        ]
        path = folder / LONG_ANSWERS / f"{split}.jsonl"
        _write(path, rows[:_DEV_QUESTIONS] if split == "dev" else rows)


def all_cases(args: flags.FlagValues, scratch: Path) -> Iterator[Case]:
    data, more, questions = map(Path, (args.data_dir, args.more_data_dir, args.questions_dir))
    root, random = Path(args.manuals_root), np.random.default_rng(0)

    def with_near_misses(cases: Iterable[Case]) -> Iterator[Case]:
        yield from (labelled := list(cases))
        yield from near_misses.swapped(labelled, random)
        yield from near_misses.sentence_removed(labelled, random)

    for name in collections.FOR_TRAINING:
        folder = collections.gather(name, Path(args.everyday_dir), root, scratch)
        yield from with_near_misses(written.of_collection(folder, random))
    for name in collections.WITH_JUDGED_CHUNKS:
        folder = collections.gather(name, Path(args.everyday_dir), root, scratch)
        yield from with_near_misses(written.of_judged_chunks(folder, random))
    for name in manuals.MANUALS:
        folder = manuals.gather(name, root, scratch)
        yield from with_near_misses(written.of_judged_chunks(folder, random))
    dialogues = written.dialogues_in("written") + written.dialogues_in("conversations")
    yield from with_near_misses(written.of_dialogues("written", dialogues, random))
    squad = dataset_task("squad2").read(data / "squad2/train.json")
    for article in dict.fromkeys(dialogue.article for dialogue in squad):
        own = [dialogue for dialogue in squad if dialogue.article == article]
        yield from with_near_misses(public.of_task("squad2", own, random))
    quac = dataset_task("quac").read(data / "quac/train.json")
    for task, stories in (("coqa", public.coqa_stories(data, more)), ("quac", quac)):
        yield from near_misses.another_person([*public.of_task(task, stories, random)], random)
    yield from public.boolq(more / "boolq_train.jsonl", random)
    yield from public.doc2dial(more, random)
    yield from public.clapnq(questions)
    yield from public.epqa(questions, random)
    yield from public.contracts(questions, random)
    yield from written.of_dialogues("tables", templates.tables(600, Random(0)), random)
    yield from written.of_dialogues("settings", templates.settings(250, Random(0)), random)
    yield from made_up.cases(500)


def _write(path: Path, rows: Iterable[Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")


def main(_: list[str]) -> None:
    args = flags.FLAGS
    data, folder = Path(args.data_dir), Path(args.tasks_dir)
    write_public_task("coqa", public.coqa_files(data, Path(args.more_data_dir)), folder)
    for task in ("quac", "squad2"):
        write_public_task(task, [data / task / "train.json"], folder)
    with tempfile.TemporaryDirectory() as scratch:
        write_long_answers(list(all_cases(args, Path(scratch))), args.windows, args.piece, folder)


if __name__ == "__main__":
    flags.DEFINE_string("data_dir", None, "Holds TASK/train.json.", required=True)
    flags.DEFINE_string("more_data_dir", None, "Holds BoolQ, Doc2Dial, more CoQA.", required=True)
    flags.DEFINE_string("questions_dir", None, "Holds CLAPnq, ePQA, contracts.", required=True)
    flags.DEFINE_string("everyday_dir", None, "Holds the handbooks and policies.", required=True)
    flags.DEFINE_string("manuals_root", "/", "Where the manuals' packages are unpacked.")
    flags.DEFINE_string("tasks_dir", None, "The folder to write.", required=True)
    flags.DEFINE_integer("windows", 28_600, "For long answers: 13 for each step of training.", 1)
    flags.DEFINE_integer("piece", 0, "The number of runs so far, whose windows are skipped.", 0)
    app.run(main)
