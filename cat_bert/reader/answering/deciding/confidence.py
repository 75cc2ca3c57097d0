"""The probability that a reply is right: logistic regressions on the search's and reader's scores.

`data_prep.bundled.fit_confidence` fits one for each kind of search and head.
"""

import functools
import json
import math
from collections.abc import Mapping
from typing import NamedTuple

from cat_bert.core.paths import BUNDLED_FOLDER

WEIGHTS_FILE = BUNDLED_FOLDER / "confidence.json"
_MAX_LOG_ODDS = 10.0  # A reader that is more confident than this is no more often right.


class Regression(NamedTuple):
    """The features for the regression of that name, such as "reply/reranked/long"."""

    name: str
    features: Mapping[str, float]

    def log_odds(self) -> float:
        fitted = weights()[self.name]
        return fitted["bias"] + sum(fitted[name] * value for name, value in self.features.items())

    def probability(self) -> float:
        return (1 + math.tanh(self.log_odds() / 2)) / 2


@functools.cache
def weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS_FILE.read_text("utf-8"))


def clipped(log_odds: float) -> float:
    return max(-_MAX_LOG_ODDS, min(log_odds, _MAX_LOG_ODDS))


def log_odds_of(probability: float) -> float:
    return clipped(math.log(max(probability, 1e-9)) - math.log(max(1 - probability, 1e-9)))
