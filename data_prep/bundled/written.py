"""Examples from the model-written and model-labelled files in `data`."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cat_bert.core.dialogue import Exchange, Query, Span
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.collection import Documents
from cat_bert.reader.index.chunks import Chunk
from cat_bert.research.held_out import stable_hash
from data_prep.bundled.examples import NO_ANSWER, Example, Label, labels_for, of_turns
from data_prep.bundled.public import rows_of

DATA = Path(__file__).parent / "data"
_MANUALS_HELD_OUT = 8  # Every nth conversation.

logger = logging.getLogger(__name__)


def dialogues_in(folder: str) -> list[dict[str, Any]]:
    return [row for path in sorted((DATA / folder).glob("*.jsonl")) for row in rows_of(path)]


def of_dialogues(
    source: str, dialogues: Iterable[dict[str, Any]], random: np.random.Generator
) -> Iterator[Example]:
    for dialogue in dialogues:
        passage = dialogue["passage"]
        turns = [_turn(passage, turn) for turn in dialogue["turns"]]
        yield from of_turns(source, passage, turns, random)


def with_distractors(
    dialogues: list[dict[str, Any]], random: np.random.Generator
) -> Iterator[Example]:
    """Each again between distractor passages, as a short document is read whole."""
    for dialogue in dialogues:
        before, after = (dialogues[at]["passage"] for at in random.choice(len(dialogues), 2))
        before, passage = f"{before}\n\n" * (random.random() < 0.7), dialogue["passage"]
        turns = [_turn(passage, turn, len(before)) for turn in dialogue["turns"]]
        yield from of_turns("among_others", f"{before}{passage}\n\n{after}", turns, random, passage)


def _turn(passage: str, turn: dict[str, Any], shift: int = 0) -> tuple[Exchange, dict[str, Label]]:
    """An answer with evidence is a short one. So is any of a few words."""

    def span_of(field: str) -> Span:
        start = turn[f"{field}_start"]
        return Span(start, start + len(turn[field]))

    def shifted(span: Span) -> Span:
        return Span(span.start + shift, span.end + shift)

    question, answer = turn["question"], turn["answer"]
    if not answer:
        return Exchange(question), NO_ANSWER
    long = sentences_around(passage, span_of("evidence" if "evidence" in turn else "answer"))
    if "answer_start" not in turn:
        word = answer.lower()
        return Exchange(question, *shifted(long), word), labels_for(shifted(long), word)
    short = span_of("answer")
    if "evidence" not in turn and len(answer.split()) > 12 or short == long:
        return Exchange(question, *shifted(short)), labels_for(shifted(long), None)
    return Exchange(question, *shifted(short)), labels_for(shifted(long), shifted(short))


def is_held_out(conversation: dict[str, Any]) -> bool:
    return stable_hash(conversation["turns"][0]["question"]) % _MANUALS_HELD_OUT == 0


def of_manual(manual: str, folder: Path) -> Iterator[Example]:
    """Each question with each chunk that was retrieved for it, positive or hard negative."""
    documents, changed = Documents.load(folder, search="keywords"), 0
    for conversation in (row for row in dialogues_in("manuals") if row["manual"] == manual):
        source = "manuals_in_view" if conversation.get("text_in_view") else "manuals"
        history: list[tuple[Exchange, str]] = []
        for turn in conversation["turns"]:
            question, answered = turn["question"], None
            for annotation in turn["parts"]:
                name = str(folder / annotation["file"])
                chunk = _chunk_at(documents, name, annotation["start"], question)
                if chunk is None or stable_hash(chunk.text) != annotation["hash"]:
                    changed += 1
                    continue
                local_history = [chunk.with_local_offsets(exchange) for exchange, _ in history]
                query = Query(chunk.passage, question, local_history)
                labels = _labels(chunk, annotation)
                answer_texts = [text for _, text in history]
                yield Example(source, is_held_out(conversation), query, labels, answer_texts)
                if "evidence" in annotation and not answered:
                    answered = _as_history(question, chunk, annotation)
            history.append(answered or (Exchange(question), ""))
    if changed:
        logger.warning("%s: %d labelled chunks have changed, and are left out", manual, changed)


def _chunk_at(documents: Documents, name: str, start: int, question: str) -> Chunk | None:
    if not (documents.retriever.ranker and name in documents.entries):
        return None
    corpus = documents.retriever.ranker.corpus
    return corpus.chunk(corpus.chunk_at(name, start), question)


def _labels(chunk: Chunk, annotation: dict[str, Any]) -> dict[str, Label]:
    if "evidence" not in annotation:
        return NO_ANSWER
    shift, short = chunk.text_start - chunk.start, annotation.get("answer")
    if isinstance(short, list):
        short = Span(short[0] + shift, short[1] + shift)
    return labels_for(Span(*(offset + shift for offset in annotation["evidence"])), short)


def _as_history(question: str, chunk: Chunk, annotation: dict[str, Any]) -> tuple[Exchange, str]:
    short = annotation.get("answer")
    start, end = short if isinstance(short, list) else annotation["evidence"]
    exchange = Exchange(question, start, end, document=chunk.document.name)
    if short in ("yes", "no"):
        exchange = replace(exchange, yes_no=short)
    return exchange, chunk.document.text[start:end]
