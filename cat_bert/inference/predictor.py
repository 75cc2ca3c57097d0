"""Features, logits and decoding joined up, for one head of one model."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Self

from cat_bert.backbones.conversion import HEAD as PRETRAINED_HEAD
from cat_bert.config import Calibration, ModelSpec
from cat_bert.errors import InputError
from cat_bert.features.featurizer import Featurizer, TurnWindows
from cat_bert.inference.decoding import Candidates, SpanCollector
from cat_bert.runtimes.base import Runtime
from cat_bert.runtimes.choosing import runtime_for
from cat_bert.storage.bundle import Bundle
from cat_bert.storage.exports import Int8Export
from cat_bert.tasks import get_task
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
        featurizer = Featurizer(tokenizer, model.spec.features, get_task(head))
        return cls(model.spec, featurizer, runtime, head)

    def override_threshold(self, null_threshold: float | None) -> None:
        if null_threshold is None:
            return
        if not math.isfinite(null_threshold):
            raise InputError(f"null_score_diff_threshold must be finite, not {null_threshold}")
        self.calibration = replace(self.calibration, null_threshold=null_threshold)

    def collector(self) -> SpanCollector:
        return SpanCollector(self.spec, self.featurizer.says_yes_or_no)

    def candidates(
        self, questions: Sequence[tuple[str, TurnWindows]], advance: Callable[[int], object]
    ) -> Iterator[Candidates]:
        """The n-best list for each passage and its question's windows, in order.

        `advance` is told of each batch of windows that is done.
        """
        windows = (window for _, turn in questions for window in turn)

        def scored() -> Iterator:
            while batch := list(itertools.islice(windows, _WINDOWS_AT_ONCE)):
                logits = self.runtime.logits([window.inputs for window in batch])
                advance(len(batch))
                yield from zip(batch, logits, strict=True)

        results = scored()
        for passage, turn in questions:
            collector = self.collector()
            for window, logits in itertools.islice(results, len(turn)):
                collector.add(logits, window.pieces, window.offset, window.no_answer)
            yield collector.candidates(passage, turn.passage.starts, turn.passage.ends)


def _choose_head(spec: ModelSpec, task: str | None) -> str:
    if task is None:
        return spec.tasks[0]
    wanted = get_task(task)
    if wanted.name in spec.tasks:
        return wanted.name
    if spec.tasks == (PRETRAINED_HEAD,) and wanted.is_public:
        return PRETRAINED_HEAD
    raise InputError(f"task {task!r}: the model has heads only for {', '.join(spec.tasks)}")
