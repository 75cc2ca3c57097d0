"""Examples from the public datasets. The card says who labelled each, and under what licence."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cat_bert.config import LONG_ANSWERS, FeatureConfig
from cat_bert.core.dialogue import Dialogue, Exchange, NoSpan, Query, Span
from cat_bert.core.features.targets import target_of
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.collection import Documents
from cat_bert.reader.documents.document import Document
from cat_bert.research.held_out import is_held_out, stable_hash
from cat_bert.research.records.excerpts import without_answer
from cat_bert.research.tasks import dataset_task
from data_prep.bundled.examples import (
    HELD_OUT_SHARE,
    NO_ANSWER,
    Example,
    Label,
    labels_for,
    of_turns,
)

# CoQA's other sources, MCTest and RACE, are for non-commercial research only.
_OPEN_SOURCES = ("wikipedia", "gutenberg", "cnn")
_FULL_LABELS = FeatureConfig(full_labels=True, literal_labels=True)
_REMOVED_SHARE = 0.12
_OPEN_QUESTION = re.compile(r"(?i)\W*(?:why|how (?!many|much|long|old|far|often))")


def rows_of(path: Path) -> list[Any]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def coqa_stories(data_dir: Path, more_data_dir: Path) -> list[Dialogue]:
    """The whole stories, and then the fragments of others."""
    paths = data_dir / "coqa/train.json", more_data_dir / "coqa_train_fragments.json"
    stories = (story for path in paths for story in dataset_task("coqa").read(path))
    return [story for story in stories if story.source in _OPEN_SOURCES]


def coqa(stories: Sequence[Dialogue], random: np.random.Generator) -> Iterator[Example]:
    seen = set()  # Fragments of one story can share turns.
    for story in stories:
        passage, turns = story.passage, []
        for turn in story.turns:
            span, exchange, _ = target_of(passage, turn, dataset_task("coqa"), _FULL_LABELS)
            labels = NO_ANSWER if span is NoSpan.UNANSWERABLE else {}
            if isinstance(span, Span):
                labels = labels_for(sentences_around(passage, span), exchange.yes_no or span)
                if _OPEN_QUESTION.match(turn.question):  # Crowdworkers were told to be brief.
                    labels[LONG_ANSWERS] = labels[LONG_ANSWERS]._replace(kind=None)
            turns.append((exchange, {} if (passage, turn.question) in seen else labels))
        seen |= {(passage, turn.question) for turn in story.turns}
        for example in of_turns("coqa", passage, turns, random):
            yield example
            span = example.labels["coqa"].span
            if random.random() < _REMOVED_SHARE and isinstance(span, Span):
                query = without_answer(example.query, span, span)
                yield from [example._replace(query=query, labels=NO_ANSWER)] if query else []


def quac(source: str, path: Path) -> Iterator[Example]:
    """Or DoQA, which is in QuAC's layout. Its answers are long ones, with no answer type."""
    for dialogue in dataset_task("quac").read(path):
        passage, turns = dialogue.passage, []
        for turn in dialogue.turns:
            span, exchange, _ = target_of(passage, turn, dataset_task("quac"), _FULL_LABELS)
            long = sentences_around(passage, span) if isinstance(span, Span) else span
            labels = {"quac": Label(span), LONG_ANSWERS: Label(long)}
            turns.append((exchange, labels if turn.is_labelled else {}))
        held_out = is_held_out(dialogue, HELD_OUT_SHARE)
        for at, (exchange, labels) in enumerate(turns):
            # QuAC is scored with the gold history, so its turns keep theirs.
            history = [earlier for earlier, _ in turns[:at]]
            if labels:
                yield Example(source, held_out, Query(passage, exchange.question, history), labels)


def squad(path: Path, random: np.random.Generator) -> Iterator[Example]:
    for dialogue in dataset_task("squad2").read(path):
        [turn], passage = dialogue.turns, dialogue.passage
        labels = NO_ANSWER
        if isinstance(turn.label, Span):
            labels = labels_for(sentences_around(passage, turn.label), turn.label)
            if _OPEN_QUESTION.match(turn.question):
                labels[LONG_ANSWERS] = labels[LONG_ANSWERS]._replace(kind=None)
        if turn.is_labelled:
            labelled = (Exchange(turn.question), labels | {"squad2": Label(turn.label)})
            yield from of_turns("squad2", passage, [labelled], random)


def boolq(path: Path, random: np.random.Generator) -> Iterator[Example]:
    """It has no evidence spans, so it trains only the yes/no classifier."""
    for row in rows_of(path):
        question = row["question"]
        if random.random() < 0.8:  # None has a capital or a question mark, which would be a cue.
            question = f"{question[0].upper()}{question[1:]}?"
        labels = labels_for(NoSpan.UNLABELLED, "yes" if row["answer"] else "no")
        passage = f"{row['title']}\n\n{row['passage']}"
        yield from of_turns("boolq", passage, [(Exchange(question), labels)], random, row["title"])


def clapnq(folder: Path, random: np.random.Generator) -> Iterator[Example]:
    texts = {row["name"]: row["text"] for row in rows_of(folder / "clapnq_documents.jsonl")}
    for row in rows_of(folder / "clapnq_questions.jsonl"):
        if is_for_training(row["about"]):
            passage, labels = texts[row["about"]], NO_ANSWER
            if row["documents"]:
                labels = labels_for(_covering_span(passage, row["evidence"]), None)
            yield from of_turns("clapnq", passage, [(Exchange(row["question"]), labels)], random)


def contracts(folder: Path, random: np.random.Generator) -> Iterator[Example]:
    """The chunks that the search finds. Half of the 17 questions are never trained on."""
    texts = {row["name"]: row["text"] for row in rows_of(folder / "contracts_documents.jsonl")}
    for row in rows_of(folder / "contracts_questions.jsonl"):
        name, question = row["about"], row["question"]
        if not (is_for_training(name) and is_for_training(question)):
            continue
        text = texts[name]
        clauses = [_covering_span(text, [clause]) for clause in row["evidence"]]
        for hit in Documents([Document("Agreement", text)]).retriever.closest(question)[:4]:
            chunk, shift = hit.chunk, hit.chunk.text_start - hit.chunk.start
            overlaps = [(max(a, chunk.start), min(b, chunk.end)) for a, b in clauses]
            overlaps = [(start, end) for start, end in overlaps if start < end]
            labels = NO_ANSWER
            if overlaps:
                span = Span(min(overlaps)[0] + shift, max(overlaps)[1] + shift)
                labels = {LONG_ANSWERS: Label(span)}
            turn = (Exchange(question), labels)
            yield from of_turns("contracts", chunk.passage, [turn], random, name)


def doc2dial(folder: Path, random: np.random.Generator) -> Iterator[Example]:
    """Only `ssa`, and not the turns that merely reply to the agent, whose words are left out."""
    texts = {row["id"]: row["text"] for row in rows_of(folder / "doc2dial_documents.jsonl")}
    for row in rows_of(folder / "doc2dial_dialogues.jsonl"):
        if not row["document"].startswith("ssa"):
            continue
        passage, turns = texts[row["document"]], []
        for turn in row["turns"]:
            span = doc2dial_span(turn)
            is_a_reply = re.match(r"(?i)\W*(?:yes|yeah|no|ok)\b", turn["question"])
            is_a_question = len(turn["question"].split()) > 3 and not is_a_reply
            labels = {LONG_ANSWERS: Label(sentences_around(passage, span))}
            turns.append((Exchange(turn["question"], *span), labels if is_a_question else {}))
        yield from of_turns("doc2dial", passage, turns, random)


def doc2dial_span(turn: dict[str, Any]) -> Span:
    return Span(turn["answer_start"], turn["answer_start"] + len(turn["answer"]))


def is_for_training(name: str) -> bool:
    """Half of CLAPnq's passages, and of the agreements and of their questions."""
    return stable_hash(name) % 2 == 0


def _covering_span(text: str, quotations: Sequence[str]) -> Span:
    starts = [text.index(quotation) for quotation in quotations]
    return Span(min(starts), max(at + len(q) for at, q in zip(starts, quotations, strict=True)))
