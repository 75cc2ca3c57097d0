"""The one loop over windows: from questions' windows to their candidates."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cat_bert.core.decoding.long_answers import LongAnswer, long_answer
from cat_bert.core.decoding.n_best import NBest
from cat_bert.core.decoding.spans import SpanCollector
from cat_bert.core.features.featurizer import TurnWindows, Window, pieces_of
from cat_bert.core.inference.predictor import Predictor

# Bounds memory on a passage of any length, and keeps the cores busy.
WINDOWS_PER_BATCH = 64


class BatchReader:
    """Reads a batch of windows at a time, so that the caller can pause or give up."""

    def __init__(
        self, predictor: Predictor, turns: Sequence[TurnWindows], text_starts: Sequence[int] = ()
    ) -> None:
        """Up to its text's start a passage is a label, which is read but never quoted."""
        self.windows_left = sum(map(len, turns))
        self._predictor = predictor
        self._windows = (
            _without_label(window, turn, start)
            for turn, start in zip(turns, text_starts or [0] * len(turns), strict=True)
            for window in turn
        )
        self._long_answers: list[LongAnswer] = []
        self._unfinished = deque(turns)
        self._collector, self._collected = self._new_collector(), 0

    def advance(self, count: int) -> list[NBest]:
        """Reads up to `count` more windows, and gives the candidates of the turns that they end."""
        batch, finished = list(itertools.islice(self._windows, count)), []
        scores = self._predictor.runtime.by_head([window.inputs for window in batch])
        self.windows_left -= len(batch)
        for window, (logits, *long) in zip(batch, scores, strict=True):
            self._collector.add(logits, window.pieces, window.offset, window.no_answer)
            if long and (pieces := window.pieces):
                tokens, held = self._unfinished[0].passage, slice(pieces.start, pieces.stop)
                place = window.offset, tokens.starts[held], tokens.ends[held]
                self._long_answers.append(long_answer(long[0], *place))
            self._collected += 1
            if self._collected == len(self._unfinished[0]):
                found = self._conclude(self._unfinished.popleft(), self._collector)
                finished.append(replace(found, long_answers=self._long_answers))
                self._collector, self._collected, self._long_answers = self._new_collector(), 0, []
        return finished

    def _new_collector(self) -> SpanCollector:
        predictor = self._predictor
        return SpanCollector(predictor.spec, predictor.featurizer.says_yes_or_no, predictor.head)

    def _conclude(self, turn: TurnWindows, collector: SpanCollector) -> NBest:
        """Where the answer looks like a yes or no, a second reading of the evidence says which."""
        predictor, tokens = self._predictor, turn.passage
        found = collector.candidates(turn.query.passage, tokens.starts, tokens.ends)
        vote, bonus = found.yes_or_no, predictor.calibration.benchmark_yes_no_bias
        if not (
            predictor.spec.margin_decoding and vote and vote.logit + bonus > found.answers[0][1]
        ):
            return found
        window, again = turn.over(pieces_of(tokens, found.evidence)), self._new_collector()
        [logits] = predictor.runtime.logits([window.inputs])
        again.add(logits, window.pieces, window.offset, window.no_answer)
        second = again.candidates(found.passage, tokens.starts, tokens.ends).yes_or_no
        return replace(found, yes_or_no=vote._replace(lead=(second or vote).lead))


def _without_label(window: Window, turn: TurnWindows, text_start: int) -> Window:
    first = int(turn.passage.ends.searchsorted(text_start, side="right")) if text_start else 0
    skipped = max(first - window.pieces.start, 0)
    return window._replace(pieces=window.pieces[skipped:], offset=window.offset + skipped)


def read_all(
    predictor: Predictor,
    turns: Sequence[TurnWindows],
    between_batches: Callable[[], None] = lambda: None,
) -> Iterator[NBest]:
    """For each turn in order. `between_batches` may raise to stop the work."""
    reading = BatchReader(predictor, turns)
    while reading.windows_left:
        finished = reading.advance(WINDOWS_PER_BATCH)
        between_batches()
        yield from finished
