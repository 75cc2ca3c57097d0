"""What the three prediction formats have in common."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from cat_bert.core.dialogue import Prediction
from cat_bert.errors import InputError

logger = logging.getLogger(__name__)


# One for each turn of each dialogue.
Predictions = Sequence[Sequence[Prediction]]


class QuestionScore(NamedTuple):
    """One question's contribution to the official scores."""

    answer: str | None  # Empty for no answer; None if the file has no prediction.
    scores: dict[str, float]  # From 0 to 1, under the official keys that it counts towards.
    unanswerable: bool  # As the scorer sees it.


QuestionScores = list[list[QuestionScore]]


def by_key(question_scores: QuestionScores) -> dict[str, list[float]]:
    values = defaultdict(list)
    for dialogue in question_scores:
        for scored in dialogue:
            for key, value in scored.scores.items():
                values[key].append(value)
    return values


def check_coverage(path: Path, wanted: Collection[object], given: Collection[object]) -> None:
    missing = sum(key not in given for key in wanted)
    if missing == len(wanted):
        raise InputError(f"{path}: none of its ids is in the gold file")
    if missing:
        logger.warning("%s: %d of %d questions have no prediction", path, missing, len(wanted))
