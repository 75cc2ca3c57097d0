"""Cases from the model-written and model-labelled files in `data`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cat_bert.core.dialogue import NoSpan, Query, Span
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.collection import Documents
from cat_bert.reader.index.chunks import Chunk
from cat_bert.research.held_out import stable_hash
from data_prep.bundled import collections
from data_prep.bundled.examples import Case, Example, holds_out, in_conversation
from data_prep.bundled.public import rows_of
from data_prep.bundled.searched import LabelledTurn, Place, chunks_over, of_conversation

DATA = collections.DATA
_MANUALS_HELD_OUT = 8  # Every nth conversation.
_MAX_SHORT_ANSWER_WORDS = 12
_MIN_JUDGED_SHARE = 0.8  # Of a chunk's text, for it to count as judged.

logger = logging.getLogger(__name__)


def dialogues_in(folder: str) -> list[dict[str, Any]]:
    return [row for path in sorted((DATA / folder).glob("*.jsonl")) for row in rows_of(path)]


def of_dialogues(
    kind: str, dialogues: Iterable[dict[str, Any]], random: np.random.Generator
) -> Iterator[Case]:
    """Two turns to a case, since a near miss mostly follows the question that it resembles."""
    for dialogue in dialogues:
        passage = dialogue["passage"]
        turns = [*in_conversation([_turn(passage, turn) for turn in dialogue["turns"]], random)]
        for at in range(0, len(turns), 2):
            yield Case(kind, holds_out(passage), turns[at : at + 2])


def _turn(passage: str, turn: dict[str, Any]) -> Example:
    """An answer with evidence is a short one. So is any of a few words."""

    def span_of(field: str) -> Span:
        start = turn[f"{field}_start"]
        return Span(start, start + len(turn[field]))

    query, answer = Query(passage, turn["question"]), turn["answer"]
    if not answer:
        return Example(query)
    long = sentences_around(passage, span_of("evidence" if "evidence" in turn else "answer"))
    if "answer_start" not in turn:
        return Example(query, NoSpan(answer.lower()), long)
    is_short = "evidence" in turn or len(answer.split()) <= _MAX_SHORT_ANSWER_WORDS
    return Example(query, span_of("answer") if is_short else long, long)


def is_held_out(conversation: dict[str, Any]) -> bool:
    return stable_hash(conversation["turns"][0]["question"]) % _MANUALS_HELD_OUT == 0


def of_collection(folder: Path, random: np.random.Generator) -> Iterator[Case]:
    """Every place that answers is labelled, so whatever else the search finds is a negative."""
    documents = Documents.load(folder)
    for conversation in collections.conversations_in(folder, documents):
        turns = [
            LabelledTurn(question, [Place.of(p.document.name, *p[1:]) for p in places])
            for question, places, _ in conversation
        ]
        for examples in of_conversation(documents, turns, random):
            yield Case("everyday", collections.is_for_fitting(conversation), examples)


def of_judged_chunks(folder: Path, random: np.random.Generator) -> Iterator[Case]:
    """Only what the search once found was judged, so no other chunk can be a negative."""
    documents, counts = Documents.load(folder, search="keywords"), Counter[bool]()

    def labelled(turn: dict[str, Any]) -> LabelledTurn:
        places: list[Place] = []
        judged: list[Chunk] = []
        for label in turn["parts"]:
            name = str(folder / label["file"])
            text = documents.text(name) if name in documents.entries else ""
            shift = collections.shift_of(text, label["start"], label["end"], label["hash"])
            counts[shift is not None] += 1
            if shift is None:
                continue
            region = Span(label["start"] + shift, label["end"] + shift)
            over = chunks_over(documents, name, region, turn["question"])
            judged += (chunk for chunk in over if _share_in(chunk, region) >= _MIN_JUDGED_SHARE)
            if "evidence" in label:
                evidence = Span(*(edge + shift for edge in label["evidence"]))
                if isinstance(short := label.get("answer"), list):
                    short = Span(*(edge + shift for edge in short))
                places.append(Place.of(name, evidence, evidence, short))
        return LabelledTurn(turn["question"], places, judged)

    for source in ("manuals", "best_six"):
        for row in (row for row in dialogues_in(source) if row["manual"] == folder.name):
            kind = f"{source}_in_view" if row.get("text_in_view") else source
            for examples in of_conversation(documents, map(labelled, row["turns"]), random):
                yield Case(kind, is_held_out(row), examples)
    logger.info("%s: found %d of %d labelled passages", folder.name, counts[True], counts.total())


def _share_in(chunk: Chunk, region: Span) -> float:
    shared = min(chunk.end, region.end) - max(chunk.start, region.start)
    return shared / max(chunk.end - chunk.start, 1)
