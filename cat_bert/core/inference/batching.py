"""Runs questions' windows through the model in batches, and decodes each question's n-best."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cat_bert.core.decoding.long_answers import LongAnswer, long_answer
from cat_bert.core.decoding.n_best import NBest
from cat_bert.core.decoding.spans import SpanCollector
from cat_bert.core.features.featurizer import TurnWindows, Window, token_range_of
from cat_bert.core.inference.predictor import Predictor

# Bounds memory on a passage of any length, and keeps the cores busy.
WINDOWS_PER_BATCH = 64


class BatchReader:
    """Reads a batch of windows at a time, so that the caller can pause or give up."""

    def __init__(
        self, predictor: Predictor, turns: Sequence[TurnWindows], text_starts: Sequence[int] = ()
    ) -> None:
        """Text before a turn's `text_starts` entry is a header: model input, never an answer."""
        self.windows_left = sum(map(len, turns))
        self._predictor = predictor
        self._windows = (
            _exclude_header(window, turn, start)
            for turn, start in zip(turns, text_starts or [0] * len(turns), strict=True)
            for window in turn
        )
        self._long_answers: list[LongAnswer] = []
        self._unfinished = deque(turns)
        self._collector, self._collected = self._new_collector(), 0

    def advance(self, count: int) -> list[NBest]:
        """Reads up to `count` more windows, and gives the candidates of the turns that they end."""
        batch, finished = list(itertools.islice(self._windows, count)), []
        scores = self._predictor.runtime.logits_by_head([window.inputs for window in batch])
        self.windows_left -= len(batch)
        for window, (logits, *long) in zip(batch, scores, strict=True):
            self._collector.add(logits, window.token_range, window.offset, window.no_answer)
            if long and (token_range := window.token_range):
                tokens = self._unfinished[0].passage
                in_window = slice(token_range.start, token_range.stop)
                offsets = window.offset, tokens.starts[in_window], tokens.ends[in_window]
                self._long_answers.append(long_answer(long[0], *offsets))
            self._collected += 1
            if self._collected == len(self._unfinished[0]):
                found = self._decode(self._unfinished.popleft(), self._collector)
                finished.append(replace(found, long_answers=self._long_answers))
                self._collector, self._collected, self._long_answers = self._new_collector(), 0, []
        return finished

    def _new_collector(self) -> SpanCollector:
        predictor = self._predictor
        return SpanCollector(predictor.spec, predictor.featurizer.says_yes_or_no, predictor.head)

    def _decode(self, turn: TurnWindows, collector: SpanCollector) -> NBest:
        """Decodes a turn. If yes/no wins, a second pass over the evidence alone decides which."""
        predictor, tokens = self._predictor, turn.passage
        found = collector.candidates(turn.query.passage, tokens.starts, tokens.ends)
        yes_or_no, bias = found.yes_or_no, predictor.calibration.benchmark_yes_no_bias
        wins = yes_or_no and yes_or_no.logit + bias > found.answers[0][1]
        if not (predictor.spec.margin_decoding and yes_or_no and wins):
            return found
        window, second_pass = (
            turn.window_over(token_range_of(tokens, found.evidence)),
            self._new_collector(),
        )
        [logits] = predictor.runtime.logits([window.inputs])
        second_pass.add(logits, window.token_range, window.offset, window.no_answer)
        second = second_pass.candidates(found.passage, tokens.starts, tokens.ends).yes_or_no
        return replace(found, yes_or_no=yes_or_no._replace(margin=(second or yes_or_no).margin))


def _exclude_header(window: Window, turn: TurnWindows, text_start: int) -> Window:
    first = int(turn.passage.ends.searchsorted(text_start, side="right")) if text_start else 0
    skipped = max(first - window.token_range.start, 0)
    return window._replace(token_range=window.token_range[skipped:], offset=window.offset + skipped)


def read_all(
    predictor: Predictor,
    turns: Sequence[TurnWindows],
    between_batches: Callable[[], None] = lambda: None,
) -> Iterator[NBest]:
    """Yields each turn's n-best in order. `between_batches` may raise to cancel."""
    reader = BatchReader(predictor, turns)
    while reader.windows_left:
        finished = reader.advance(WINDOWS_PER_BATCH)
        between_batches()
        yield from finished
