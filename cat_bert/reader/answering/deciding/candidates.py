"""Turns what the reader found in one chunk into candidate answers.

The whole chunk is quoted unless the reader is confident. Then the candidate narrows to the long
answer in it, or to the short answer in that.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

from cat_bert.config import Calibration
from cat_bert.core.decoding.long_answers import LongAnswer
from cat_bert.core.decoding.n_best import NBest
from cat_bert.core.dialogue import Span
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.tasks import get_task
from cat_bert.reader.answering.deciding import extent
from cat_bert.reader.answering.deciding.confidence import clipped, log_odds_of
from cat_bert.reader.answering.deciding.short_answers import short_answer
from cat_bert.reader.answering.deciding.tables import looked_up
from cat_bert.reader.answering.deciding.term_coverage import is_of_another_person
from cat_bert.reader.index.chunks import MAX_LIST_CHUNK_LENGTH, Chunk, Hit

# Below these log odds that the chunk holds an answer, it is quoted whole.
_MIN_LOG_ODDS_TO_NARROW = 0.0
_MIN_LOG_ODDS_TO_TRIM = 2.0  # From here on, only the likeliest paragraphs are kept.
_WH_WORD = re.compile(r"(?i)\b(?:who|whom|whose|what|when|where|which)\b")
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|me|my|we|our)\b")
_MIN_SPAN_SHARE = 0.25  # Among the chunk's spans, of which it is the likeliest.
_TABLE_LOOKUP_LOG_ODDS = 4.0  # The log odds given to a cell whose row and column are both named.
_WHY_OR_HOW = re.compile(r"(?i)\W*(?:why|how (?:to|(?:do|can|should) (?:i|we|you)))\b")
_WHICH_ARE = re.compile(r"(?i)\W*(?:what|which) (?:are the|(?:\S+ ){1,3}are (?:there|available))\b")
_MAX_PLACES = 5  # In a text that is read whole.
_CONFIDENT_SPAN_PROBABILITY = 0.5  # For a head that is not asked whether a few words will do.


class ReadChunk(NamedTuple):
    hit: Hit
    n_best: NBest | None  # None if the reader cannot read the chunk, or the question.


class Candidate(NamedTuple):
    """Its offsets index the chunk's document."""

    read: ReadChunk
    quotation: extent.Quotation
    signals: dict[str, float]  # The reader's, for the confidence.
    short: Span | None = None  # Inside the quotation. It is empty for a table's empty cell.
    long: LongAnswer | None = None

    @property
    def head(self) -> str:
        """Which of the signals is the reader's main one."""
        return "long" if self.long else "short" if self.signals else "unread"


class DecisionSettings(NamedTuple):
    calibration: Calibration  # As it was fitted.
    # The user trained this head, so its answers have the size that they want.
    is_user_trained: bool = False
    null_threshold: float | None = None  # In place of the calibration's.

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        is_user_trained = not get_task(predictor.head).is_public
        threshold = predictor.calibration.null_threshold
        return cls(predictor.fitted_calibration, is_user_trained, threshold)

    @property
    def with_threshold(self) -> Calibration:
        if self.null_threshold is None:
            return self.calibration
        return replace(self.calibration, null_threshold=self.null_threshold)

    @property
    def reluctance_to_abstain(self) -> float:
        """How many times likelier "no answer" has to be than with the model's own threshold."""
        fitted = self.calibration
        raised_by = (self.with_threshold.null_threshold or 0.0) - (fitted.null_threshold or 0.0)
        log_factor = raised_by / (fitted.null_temperature or fitted.temperature)
        return math.exp(min(log_factor, 100))


def candidates_in(
    question: str, read: ReadChunk, settings: DecisionSettings
) -> Iterator[Candidate]:
    """One for each place in the chunk that may answer. There is always one."""
    chunk, found = read.hit.chunk, read.n_best
    if found is None:
        yield Candidate(read, _whole_chunk(chunk, Span(chunk.start, chunk.start + 1)), {})
        return
    found = _of_the_person_asked_about(question, found)
    read = read._replace(n_best=found)
    places: list[LongAnswer | None] = []
    for long in sorted(found.long_answers, key=lambda long: -long.log_odds)[:_MAX_PLACES]:
        if not any(place and overlap(place.span, long.span) for place in places):
            places.append(long)
    for place in places or [None]:
        yield _candidate(question, read, found, place, settings)


def overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _of_the_person_asked_about(question: str, found: NBest) -> NBest:
    """Without spans about someone else. A long answer of that kind gives way to the next span."""

    def fits(span: Span) -> bool:
        return not is_of_another_person(question, found.passage, span)

    spans = [(span, logit) for span, logit in found.answers if fits(span)]
    long_answers = []
    for long in found.long_answers:
        if not fits(long.confident_span):
            span, margin = spans[0] if spans else (long.span, -math.inf)
            odds = min(long.log_odds, clipped((margin - (found.no_answer or 0)) / 2))
            long = long._replace(span=span, confident_span=span, log_odds=odds)
        elif not fits(long.span):
            long = long._replace(span=long.confident_span)
        long_answers.append(long)
    vote = found.yes_or_no if spans[:1] == list(found.answers[:1]) else None
    return replace(found, answers=spans, long_answers=long_answers, yes_or_no=vote)


def _candidate(
    question: str,
    read: ReadChunk,
    found: NBest,
    long: LongAnswer | None,
    settings: DecisionSettings,
) -> Candidate:
    chunk, document = read.hit.chunk, read.hit.chunk.document
    probabilities = found.probabilities(settings.calibration)
    spans = [
        (choice, probability) for choice, probability in probabilities if isinstance(choice, Span)
    ]
    yes_or_no_probability = sum(
        probability for choice, probability in probabilities if isinstance(choice, str)
    )
    span_probability = sum(probability for _, probability in spans)
    best, probability = spans[0] if spans else (None, 0.0)
    share, is_confident = (
        probability / max(span_probability, 1e-30),
        probability >= _CONFIDENT_SPAN_PROBABILITY,
    )
    if long:
        best = best if best and overlap(best, long.span) else None
        inside = sum(probability for span, probability in spans if overlap(span, long.span))
        signals = {"long": clipped(long.log_odds), "fact": long.type_probabilities["span"]}
        signals["short"] = log_odds_of(inside + yes_or_no_probability * bool(best))
        signals["yes_or_no"] = long.type_probabilities["yes"] + long.type_probabilities["no"]
        is_a_fact = _asks_for_a_fact(question, long, is_confident)
        is_narrowed = long.log_odds >= _MIN_LOG_ODDS_TO_NARROW
        is_short = is_a_fact and share >= _MIN_SPAN_SHARE and (is_narrowed or is_confident)
        if settings.is_user_trained:
            is_short = is_confident and not _WHY_OR_HOW.match(question)
        is_short = bool(best) and is_short
        span, core = _long_answer_extent(question, chunk, long, best)
        item = chunk.in_document(best) if best else core
        if _WHICH_ARE.match(question) and (whole_list := extent.list_around(document, item)):
            span, is_short = whole_list, False
    else:
        signals, is_short = (
            {"short": log_odds_of(span_probability + yes_or_no_probability)},
            is_confident,
        )
        is_a_fact, is_narrowed = (
            False,
            bool(best) and span_probability + yes_or_no_probability >= _CONFIDENT_SPAN_PROBABILITY,
        )
        span = core = chunk.in_document(best) if best else Span(chunk.start, chunk.start + 1)
    short = short_answer(document, chunk.in_document(best), question) if is_short and best else None
    if is_a_fact and (cell := looked_up(chunk, question)):
        short, share = cell, 1.0
        signals |= {name: max(signals[name], _TABLE_LOOKUP_LOG_ODDS) for name in ("long", "short")}
    # A text that was not searched has no chunk to fall back on.
    is_whole = not (is_narrowed or short) and bool(read.hit.signals)
    signals |= {"is_whole": is_whole, "is_short": bool(short)}
    signals["log_span_share"] = math.log(share) if short else 0.0
    if short:
        around = extent.sentences(document, Span(min(short.start, short.end - 1), short.end))
        return Candidate(read, extent.Quotation(around), signals, short, long)
    quotation = _whole_chunk(chunk, core) if is_whole else extent.in_full(document, span, core)
    return Candidate(read, quotation, signals, None, long)


def _asks_for_a_fact(question: str, long: LongAnswer, is_confident_of_a_span: bool) -> bool:
    """By the head's class, with a lower bar for a plain wh-question that has a confident span."""
    is_plain = _WH_WORD.search(question) and not _FIRST_PERSON.search(question)
    min_probability = (
        0.1 if is_plain and is_confident_of_a_span and len(question.split()) <= 25 else 0.5
    )
    return long.type_probabilities["span"] >= min_probability and not _WHY_OR_HOW.match(question)


def _long_answer_extent(
    question: str, chunk: Chunk, long: LongAnswer, best: Span | None
) -> tuple[Span, Span]:
    """The long answer, and its core. The head knows where one starts better than where it ends."""
    document, span = chunk.document, chunk.in_document(long.span)
    start = chunk.in_document(long.confident_span).start
    core = Span(start, start + 1)
    if best:
        short = chunk.in_document(best)
        core = Span(min(core.start, short.start), max(core.end, short.end))
    if long.log_odds < _MIN_LOG_ODDS_TO_TRIM:
        # A text that was read whole: a window of it is too much to quote.
        if chunk.end - chunk.start > MAX_LIST_CHUNK_LENGTH:
            span = extent.paragraphs(document, core)
        return extent.within_sections(document, span, core), core
    if long.type_probabilities["none"] < 0.5 or question.lower().startswith("why"):
        return core, core
    end = min(extent.paragraphs(document, core).end, span.end)
    return Span(core.start, max(core.end, end)), core


def _whole_chunk(chunk: Chunk, core: Span) -> extent.Quotation:
    text = chunk.text
    start, end = chunk.end - len(text.lstrip()), chunk.start + len(text.rstrip())
    return extent.in_full(chunk.document, Span(start, end), core)
