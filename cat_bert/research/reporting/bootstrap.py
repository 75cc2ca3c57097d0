"""Bootstrap intervals over dialogues, and over seeds where there are several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.core.dialogue import Dialogue
from cat_bert.research.scoring.predictions import QuestionScores

RESAMPLES = 2000
# Resampling few passages gives too narrow an interval, and resampling one gives no width at all.
# A difference that is only noise has its interval above 0 about 9% of the time with 5 passages,
# and 5% with 10, in place of 2.5%.
MIN_PASSAGES = 10


class Estimate(NamedTuple):
    """A score out of 100, and that score on each resample."""

    value: float
    resampled: np.ndarray
    passages: int  # The number of passages with a question that counts towards the score.

    def minus(self, other: "Estimate") -> "Estimate":
        """The paired difference: every estimate from one `Resampler` uses the same resamples."""
        passages = min(self.passages, other.passages)
        return Estimate(self.value - other.value, self.resampled - other.resampled, passages)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% percentile interval. None if there are too few passages."""
        if self.passages < MIN_PASSAGES:
            return None
        low, high = np.nanpercentile(self.resampled, [2.5, 97.5])
        return low, high


def with_interval(estimate: Estimate | None, format_spec: str = ".1f") -> str:
    if estimate is None:
        return ""
    if (interval := estimate.interval) is None:
        return format(estimate.value, format_spec)
    value, low, high = (format(x, format_spec) for x in (estimate.value, *interval))
    return f"{value} ({low} to {high})"


class Resampler:
    """A cluster bootstrap: questions on one passage are correlated, so are drawn together."""

    def __init__(self, dialogues: Sequence[Dialogue]) -> None:
        numbers: dict[str, int] = {}
        self._clusters = [numbers.setdefault(d.passage, len(numbers)) for d in dialogues]
        count = len(numbers)
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
        self._draws = draws.astype(float)  # [resample, times that each passage is drawn]

    def estimate(self, seeds: Sequence[QuestionScores], key: str) -> Estimate | None:
        """The mean over `seeds` of an official score. None if no question counts towards it."""
        sums, counts = np.zeros((2, self._draws.shape[1], len(seeds)))
        for seed, question_scores in enumerate(seeds):
            for cluster, dialogue in zip(self._clusters, question_scores, strict=True):
                values = [scored.scores[key] for scored in dialogue if key in scored.scores]
                sums[cluster, seed] += 100 * sum(values)
                counts[cluster, seed] += len(values)
        if not counts.any():
            return None
        with np.errstate(invalid="ignore"):  # A resample may hold no such question.
            by_seed = (self._draws @ sums) / (self._draws @ counts)  # [resample, seed]
        chosen = np.random.default_rng(1).integers(len(seeds), size=by_seed.shape)
        value = float(np.mean(sums.sum(axis=0) / counts.sum(axis=0)))
        resampled = np.take_along_axis(by_seed, chosen, axis=1).mean(axis=1)
        return Estimate(value, resampled, int(counts.any(axis=1).sum()))
