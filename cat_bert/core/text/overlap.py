"""Exact match and word-level F1, which all three scorers share."""

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence

# The F1 at which an answer counts as correct, where a binary judgement is needed.
MIN_CORRECT_F1 = 0.5
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")


def words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def exact(prediction: str, reference: str) -> float:
    return float(words(prediction) == words(reference))


def f1(prediction: str, reference: str, both_empty: float = 1.0) -> float:
    return f1_of_words(words(prediction), words(reference), both_empty)


def f1_of_words(predicted: list[str], expected: list[str], both_empty: float = 1.0) -> float:
    if not predicted and not expected:
        return both_empty
    shared = sum((Counter(predicted) & Counter(expected)).values())
    if not shared:
        return 0.0
    # QuAC's HEQ compares these floats raw, so the order of the arithmetic is the official one.
    precision, recall = shared / len(predicted), shared / len(expected)
    return 2 * precision * recall / (precision + recall)


def leave_one_out(
    metric: Callable[[str, str], float], prediction: str, references: Sequence[str]
) -> float:
    """The mean, leaving out each reference in turn, of the best score against the rest."""
    scores = [metric(prediction, reference) for reference in references]
    if len(scores) == 1:
        return scores[0]
    return mean([max(scores[:i] + scores[i + 1 :]) for i in range(len(scores))])


def mean(values: Sequence[float]) -> float:
    """Zero for no values. Not `sum`, which rounds differently from Python 3.12 on."""
    total = 0.0
    for value in values:
        total += value
    return total / max(len(values), 1)
