"""A question's n-best candidates, and their conversion to calibrated `Answer`s."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cat_bert.answers import Answer, Evidence
from cat_bert.config import Calibration
from cat_bert.core.decoding.long_answers import LongAnswer
from cat_bert.core.dialogue import Prediction, Span, YesOrNo
from cat_bert.core.text.sentences import sentences_around

# A span, "yes" or "no", or None for no answer.
Choice = Span | YesOrNo | None
# Below this confidence, a conversation quotes the evidence instead of saying yes or no.
MIN_YES_OR_NO_PROBABILITY = 0.9


class YesOrNoLogits(NamedTuple):
    logit: float  # That the answer is a yes or a no, on the same scale as the span logits.
    margin: float  # The yes logit minus the no logit.

    def log_odds(self, calibration: Calibration) -> float:
        if calibration.yes_no_scale is None:
            return self.margin
        return calibration.yes_no_scale * self.margin + calibration.yes_no_shift

    def split(self, calibration: Calibration, for_benchmark: bool) -> list[tuple[Choice, float]]:
        odds = self.log_odds(calibration)
        logit = self.logit + for_benchmark * calibration.benchmark_yes_no_bias
        yes, no = (logit - np.logaddexp(0, [-odds, odds])).tolist()
        return [("yes", yes), ("no", no)]

    def is_unsure(self, calibration: Calibration) -> bool:
        needed = math.log(MIN_YES_OR_NO_PROBABILITY / (1 - MIN_YES_OR_NO_PROBABILITY))
        return calibration.yes_no_scale is not None and abs(self.log_odds(calibration)) < needed


@dataclass(frozen=True)
class NBest:
    """The n-best spans, best first, with their summed start and end logits."""

    passage: str
    answers: Sequence[tuple[Span, float]]
    no_answer: float | None
    acts: tuple[str, ...] = ()  # QuAC's yes/no and follow-up, from a model with full labels.
    yes_or_no: YesOrNoLogits | None = None
    long_answers: Sequence[LongAnswer] = ()  # One for each window, from a model with that head.

    @property
    def evidence(self) -> Span:
        """For a yes or a no: the sentences around the best span."""
        return sentences_around(self.passage, self.answers[0][0])

    def probabilities(
        self, calibration: Calibration, for_benchmark: bool = False
    ) -> list[tuple[Choice, float]]:
        """Each choice with its calibrated probability, best first. Never empty."""
        scored: list[tuple[Choice, float]] = list(self.answers)
        if self.yes_or_no:
            scored += self.yes_or_no.split(calibration, for_benchmark)
        best = max((logit for _, logit in scored), default=0.0)
        scored = [(choice, (logit - best) / calibration.temperature) for choice, logit in scored]
        threshold = calibration.threshold(for_benchmark)
        if self.no_answer is not None and threshold is not None:
            margin = self.no_answer - threshold - best
            scored.append(
                (None, margin / (calibration.null_temperature or calibration.temperature))
            )
        scored = sorted(scored, key=lambda pair: -pair[1]) or [(None, 0.0)]
        weights = [math.exp(logit - scored[0][1]) for _, logit in scored]
        total = math.fsum(weights)
        return [(choice, w / total) for (choice, _), w in zip(scored, weights, strict=True)]

    def rank(self, calibration: Calibration, for_benchmark: bool = False) -> list[Answer]:
        """The answers, best first. Always commits to a yes or a no, as the benchmarks expect."""
        return [self._answer(*choice) for choice in self.probabilities(calibration, for_benchmark)]

    def for_conversation(self, calibration: Calibration) -> list[Answer]:
        """Like `rank`, but quotes the evidence in place of a low-confidence yes or no."""
        scored = self.probabilities(calibration)
        if not self.yes_or_no or (
            scored[0][0] is not None and not self.yes_or_no.is_unsure(calibration)
        ):
            return self.rank(calibration)
        # The evidence is right for a yes and for a no, so together they may beat no answer.
        merged: dict[Choice, float] = defaultdict(float)
        for choice, probability in scored:
            merged[self.evidence if isinstance(choice, str) else choice] += probability
        ranked = sorted(merged.items(), key=lambda pair: -pair[1])
        return [self._answer(choice, min(probability, 1.0)) for choice, probability in ranked]

    def abstains(self, calibration: Calibration) -> bool:
        return self.for_conversation(calibration)[0].kind == "none"

    def prediction(self, calibration: Calibration) -> Prediction:
        best = self.probabilities(calibration, for_benchmark=True)[0]
        return Prediction(self._answer(*best).text, *self.acts)

    def _answer(self, choice: Choice, score: float) -> Answer:
        if choice is None:
            return Answer("none", "", None, None, score)
        start, end = (
            self.evidence if isinstance(choice, str) else sentences_around(self.passage, choice)
        )
        evidence = Evidence(self.passage[start:end], start, end)
        if isinstance(choice, str):
            return Answer(choice, choice, None, None, score, evidence)
        return Answer("span", self.passage[slice(*choice)], *choice, score, evidence)
