"""Recall at k: the percentage of questions with a relevant chunk among the first k."""

import math
from collections.abc import Iterable, Sequence

from cat_bert.reader.evaluation.questions import Question
from cat_bert.reader.index.chunks import Chunk


def first_relevant_rank(question: Question, chunks: Iterable[Chunk]) -> float:
    """From 1. It is infinite if no chunk is relevant."""
    relevant = (question.is_answered_by(chunk.document.name, chunk.text) for chunk in chunks)
    return next((rank for rank, is_relevant in enumerate(relevant, 1) if is_relevant), math.inf)


def recall_at(cutoffs: Sequence[int], ranks: Sequence[float]) -> dict[str, int]:
    return {f"recall@{k}": round(100 * sum(r <= k for r in ranks) / len(ranks)) for k in cutoffs}
