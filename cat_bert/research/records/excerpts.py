"""Beyond the paper: short training windows, with hard negatives and noisy histories.

A step costs as much as its windows are long, so a long passage is cut to the sentences around a
short answer. To those are added what the datasets lack: windows that do not hold the answer, and
histories with a mistake in them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cat_bert.core.dialogue import Exchange, NoSpan, Query, Span, label_of
from cat_bert.core.features.featurizer import Featurizer, TurnWindows, pieces_of
from cat_bert.core.features.targets import Target
from cat_bert.core.text.sentences import sentences_around
from cat_bert.core.tokenizers.base import Tokens

_KEPT_WHOLE = 256  # A passage of up to this many pieces is not cut.
_CONTEXT = (20, 220)  # The least and most pieces around a short answer.
_LONG_ANSWER = 8  # Pieces. Where a dialogue's answers are usually longer, windows are not cut.
_RANDOM_NEGATIVE_SHARE = _REMOVED_SHARE = _MISTAKE_SHARE = 0.1
_NO_CLASSES = (-1, -1, -1)


class Excerpt(NamedTuple):
    windows: TurnWindows
    pieces: range
    target: Target


def mean_answer_length(targets: Sequence[Target]) -> float:
    """A dialogue's mean answer length, in pieces of about five characters."""
    lengths = [t.span.end - t.span.start for t in targets if isinstance(t.span, Span)]
    return float(np.mean(lengths or [0])) / 5


def excerpts_of(
    featurizer: Featurizer,
    tokens: Mapping[str, Tokens],
    query: Query,
    target: Target,
    rationale: Span | None,
    mean_length: float,
    random: np.random.Generator,
) -> Iterator[Excerpt]:
    """One turn's excerpts. Longer answers get more text around them, so that there is a choice."""
    mistaken = replace(query, history=with_history_noise(query.history, random))
    size = int(np.exp(random.uniform(*np.log(_CONTEXT))) * (1 + mean_length / 40) + mean_length)
    windows, span = featurizer.windows(mistaken, tokens), target.span
    if span is NoSpan.UNANSWERABLE:  # Left to the span layer, which learnt it on SQuAD 2.0.
        target = target._replace(classes=(-1, *target.classes[1:]))
    has_long_answers = mean_length > _LONG_ANSWER and not target.exchange.yes_no
    if has_long_answers and len(windows.passage.ids) > _KEPT_WHOLE:
        yield from _whole_windows(windows, target, random)
        return
    if not (isinstance(span, Span) and rationale):
        yield Excerpt(windows, _hard_negative(windows, size), target)
        return
    yield Excerpt(windows, _around(span, windows, size, random), target)
    if target.exchange.yes_no:  # Yes or no is learnt from the evidence alone.
        sentences = sentences_around(query.passage, span)
        yield Excerpt(windows, pieces_of(windows.passage, sentences), target)
        brief = featurizer.windows(replace(query, history=query.history[-1:]), tokens)
        yield Excerpt(brief, pieces_of(brief.passage, rationale), target)
    unanswered = target._replace(span=NoSpan.UNANSWERABLE, classes=_NO_CLASSES)
    draw = random.random()
    if draw < _RANDOM_NEGATIVE_SHARE:
        if pieces := _random_negative(rationale, span, windows, size, random):
            yield Excerpt(windows, pieces, unanswered)
    elif draw > 1 - _REMOVED_SHARE and (other := without_answer(mistaken, rationale, span)):
        gap = featurizer.windows(other, tokens)
        yield Excerpt(gap, _hard_negative(gap, size), unanswered)


def _whole_windows(
    windows: TurnWindows, target: Target, random: np.random.Generator
) -> Iterator[Excerpt]:
    """A whole window that holds the answer, and now and then one that holds none of it.

    An open question fits many sentences, and their position relative to the last answer often
    decides. An excerpt is cut around the answer, so it cannot teach the model to use position.
    """
    slices = windows.slices
    if not isinstance(target.span, Span):
        last = _last_answer(windows)
        hard_negatives = windows.holding(last) or [0]
        yield Excerpt(windows, slices[random.choice(hard_negatives)], target)
        return
    answer = pieces_of(windows.passage, target.span)
    if holding := windows.holding(answer):
        yield Excerpt(windows, slices[random.choice(holding)], target)
    else:
        yield Excerpt(windows, _around(target.span, windows, _KEPT_WHOLE, random), target)
    apart = [s for s in slices if s.stop <= answer.start or s.start >= answer.stop]
    if apart and random.random() < _RANDOM_NEGATIVE_SHARE + _REMOVED_SHARE:
        unanswered = target._replace(span=NoSpan.UNANSWERABLE, classes=_NO_CLASSES)
        yield Excerpt(windows, apart[random.integers(len(apart))], unanswered)


def without_answer(query: Query, rationale: Span, answer: Span) -> Query | None:
    """The same question, with the sentence that answers it taken out of the passage.

    None if the answer's words are also elsewhere, or the sentence holds a recent answer.
    """
    start, end = sentences_around(query.passage, rationale)
    passage, removed = query.passage[:start] + query.passage[end:], end - start
    if not passage.strip() or query.passage[slice(*answer)].lower() in passage.lower():
        return None
    history = []
    for turns_ago, exchange in enumerate(reversed(query.history)):
        mark = label_of(exchange)
        if not isinstance(mark, Span) or mark.end <= start:
            history.append(exchange)
        elif mark.start >= end:
            history.append(replace(exchange, start=mark.start - removed, end=mark.end - removed))
        elif turns_ago < 2:
            return None
        else:
            break
    return Query(passage, query.question, history[::-1])


def with_history_noise(history: Sequence[Exchange], random: np.random.Generator) -> list[Exchange]:
    """In use the history is the model's own, so now and then a recent answer is lost or wrong."""
    history = list(history)
    if history and random.random() < _MISTAKE_SHARE:
        at = -1 - random.integers(min(len(history), 2))
        question, other = history[at].question, history[random.integers(len(history))]
        is_missing = other is history[at] or random.random() < 0.5
        history[at] = Exchange(question) if is_missing else replace(other, question=question)
    return history


def _last_answer(windows: TurnWindows) -> range:
    spans = [s for s in map(label_of, windows.query.history) if isinstance(s, Span) and s.end]
    return pieces_of(windows.passage, spans[-1]) if spans else range(0)


def _sentences(first: int, size: int, windows: TurnWindows) -> range:
    """About `size` pieces from `first`, widened to whole sentences."""
    tokens = windows.passage
    if len(tokens.ids) <= _KEPT_WHOLE:
        return range(len(tokens.ids))
    first = max(min(first, len(tokens.ids) - size), 0)
    span = Span(int(tokens.starts[first]), int(tokens.ends[first : first + size][-1]))
    return pieces_of(tokens, sentences_around(windows.query.passage, span))


def _around(span: Span, windows: TurnWindows, size: int, random: np.random.Generator) -> range:
    """With the last answer too if that is near, since a follow-up refers to it."""
    answer, last = pieces_of(windows.passage, span), _last_answer(windows)
    both = range(min(answer.start, last.start), max(answer.stop, last.stop))
    held = both if last and len(both) <= size * 1.5 else answer
    size = max(size, len(held))
    pieces = _sentences(held.start - int(random.integers(size - len(held) + 1)), size, windows)
    # A window is cut at its end to fit, which must not cost it the answer.
    fitted = windows.over(pieces).pieces
    if answer.stop > fitted.stop:
        spare = max(len(fitted) - len(answer), 0)
        return range(answer.start - int(random.integers(spare + 1)), pieces.stop)
    return pieces


def _random_negative(
    rationale: Span, span: Span, windows: TurnWindows, size: int, random: np.random.Generator
) -> range | None:
    tokens, passage = windows.passage, windows.query.passage
    for first in random.integers(len(tokens.ids), size=4):
        pieces = _sentences(first, size, windows)
        start, end = tokens.starts[pieces[0]], tokens.ends[pieces[-1]]
        is_apart = end <= rationale.start or start >= rationale.end
        if is_apart and passage[slice(*span)].lower() not in passage[start:end].lower():
            return pieces
    return None


def _hard_negative(windows: TurnWindows, size: int) -> range:
    """Picks a hard negative: the stretch with the question's rarer words and the last answer."""
    ids, last = windows.passage.ids, _last_answer(windows)
    if len(ids) <= _KEPT_WHOLE:
        return range(len(ids))
    _, which, counts = np.unique(ids, return_inverse=True, return_counts=True)
    overlap = np.isin(ids, windows.question.ids) / counts[which]
    overlap[last.stop - 1 : last.stop] += 1
    # The tapered weights centre the excerpt on the matching words.
    end = int(np.convolve(overlap, np.hanning(size + 2)[1:-1]).argmax())
    return _sentences(end - size + 1, size, windows)
