"""What the three prediction formats have in common."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from cat_bert.dialogue import Answer
from cat_bert.errors import InputError

logger = logging.getLogger(__name__)

# One answer for each turn of each dialogue.
Answers = Sequence[Sequence[Answer]]


def check_coverage(path: Path, wanted: Collection[object], given: Collection[object]) -> None:
    missing = sum(key not in given for key in wanted)
    if missing == len(wanted):
        raise InputError(f"{path}: none of its ids is in the gold file")
    if missing:
        logger.warning("%s: %d of %d questions have no prediction", path, missing, len(wanted))
