"""Features, logits and decoding joined up, for one head of one model."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

from cat_bert.backbones.conversion import HEAD as PRETRAINED_HEAD
from cat_bert.config import Calibration, ModelSpec
from cat_bert.errors import InputError
from cat_bert.features.featurizer import Featurizer, TurnWindows, pieces_of
from cat_bert.inference.candidates import Candidates
from cat_bert.inference.decoding import SpanCollector
from cat_bert.runtimes.base import Runtime
from cat_bert.runtimes.choosing import runtime_for
from cat_bert.storage.bundle import Bundle
from cat_bert.storage.exports import Int8Export
from cat_bert.tasks import get_task, task_in
from cat_bert.tokenizers.choosing import tokenizer_for

# Bounds memory on a passage of any length, and keeps the cores busy.
_WINDOWS_AT_ONCE = 64


class Predictor:
    def __init__(
        self, spec: ModelSpec, featurizer: Featurizer, runtime: Runtime, head: str
    ) -> None:
        self.spec = spec
        self.head = head
        self.featurizer = featurizer
        self.runtime = runtime
        self.calibration = spec.calibration.get(head, Calibration())

    @classmethod
    def create(cls, model: Bundle | Int8Export, task: str | None, precision: str) -> Self:
        head = _choose_head(model.spec, task)
        runtime = runtime_for(model, head, precision)
        tokenizer = tokenizer_for(model.spec, model.vocabulary)
        featurizer = Featurizer(tokenizer, model.spec.features, task_in(model.spec, head))
        return cls(model.spec, featurizer, runtime, head)

    def expect_questions_of(self, task: str) -> None:
        """A head of the user's own was fitted to their files, whichever task scores them."""
        if task != self.head and get_task(self.head).is_public:
            self.calibration = self.calibration.for_another_task()

    def override_threshold(self, null_threshold: float | None) -> None:
        if null_threshold is None:
            return
        if not math.isfinite(null_threshold):
            raise InputError(f"null_score_diff_threshold must be finite, not {null_threshold}")
        self.calibration = replace(
            self.calibration, null_threshold=null_threshold, file_threshold=None
        )

    def candidates(
        self, questions: Sequence[TurnWindows], advance: Callable[[int], object] = lambda _: None
    ) -> Iterator[Candidates]:
        """For each question in order. `advance` is told of each batch of windows that is done."""
        windows = (window for turn in questions for window in turn)

        def scored() -> Iterator:
            while batch := list(itertools.islice(windows, _WINDOWS_AT_ONCE)):
                logits = self.runtime.logits([window.inputs for window in batch])
                advance(len(batch))
                yield from zip(batch, logits, strict=True)

        results = scored()
        for turn in questions:
            collector = self.collector()
            for window, logits in itertools.islice(results, len(turn)):
                collector.add(logits, window.pieces, window.offset, window.no_answer)
            yield self.conclude(turn, collector)

    def collector(self) -> SpanCollector:
        return SpanCollector(self.spec, self.featurizer.says_yes_or_no, self.head)

    def conclude(self, turn: TurnWindows, collector: SpanCollector) -> Candidates:
        """Where the answer looks like a yes or no, a second reading of the evidence says which."""
        found = collector.candidates(turn.query.passage, turn.passage.starts, turn.passage.ends)
        vote, bonus = found.yes_or_no, self.calibration.file_bonus
        if not (self.spec.features.excerpts and vote and vote.logit + bonus > found.answers[0][1]):
            return found
        window, again = turn.over(pieces_of(turn.passage, found.evidence)), self.collector()
        [logits] = self.runtime.logits([window.inputs])
        again.add(logits, window.pieces, window.offset, window.no_answer)
        second = again.candidates(found.passage, turn.passage.starts, turn.passage.ends).yes_or_no
        return replace(found, yes_or_no=vote._replace(lead=(second or vote).lead))


def _choose_head(spec: ModelSpec, task: str | None) -> str:
    if task is None:
        return spec.tasks[0]
    wanted = get_task(task)
    if wanted.name in spec.tasks:
        return wanted.name
    if spec.tasks == (PRETRAINED_HEAD,) and wanted.is_public:
        return PRETRAINED_HEAD
    raise InputError(f"task {task!r}: the model has heads only for {', '.join(spec.tasks)}")
