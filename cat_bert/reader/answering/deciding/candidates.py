"""From what was found in one part to a reply. The part is the floor, and a sure reader narrows it.

From the widest, a reply is the part, the long answer in it, or the short answer in that.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

from cat_bert.config import Calibration
from cat_bert.core.decoding.candidates import Candidates
from cat_bert.core.decoding.long_answers import LongAnswer
from cat_bert.core.dialogue import Span
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.tasks import get_task
from cat_bert.reader.answering.deciding import extent
from cat_bert.reader.answering.deciding.confidence import clipped, log_odds_of
from cat_bert.reader.answering.deciding.short_answers import short_answer
from cat_bert.reader.answering.deciding.tables import looked_up
from cat_bert.reader.answering.deciding.term_coverage import is_of_another_person
from cat_bert.reader.index.chunks import LONGEST_LIST, Hit, Part

# That the part holds an answer. Below it, the part is quoted whole.
_LEAST_LOG_ODDS_TO_NARROW = 0.0
_LEAST_LOG_ODDS_TO_TRIM = 2.0  # From here on, only the likeliest paragraphs are kept.
_WH_WORD = re.compile(r"(?i)\b(?:who|whom|whose|what|when|where|which)\b")
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|me|my|we|our)\b")
_LEAST_SHARE_OF_A_SPAN = 0.25  # Among the part's spans, of which it is the likeliest.
_AS_SURE_AS_A_LOOKUP = 4.0  # The log odds given to a cell whose row and column are both named.
_WHY_OR_HOW = re.compile(r"(?i)\W*(?:why|how (?:to|(?:do|can|should) (?:i|we|you)))\b")
_WHICH_ARE = re.compile(r"(?i)\W*(?:what|which) (?:are the|(?:\S+ ){1,3}are (?:there|available))\b")
_MOST_PLACES = 5  # In a text that is read whole.
_SURE_OF_A_SPAN = 0.5  # For a head that is not asked whether a few words will do.


class Finding(NamedTuple):
    hit: Hit
    candidates: Candidates | None  # None if the reader cannot read the part, or the question.


class Reply(NamedTuple):
    """Its offsets index the part's document."""

    finding: Finding
    quotation: extent.Quotation
    signals: dict[str, float]  # The reader's, for the confidence.
    short: Span | None = None  # Inside the quotation. It is empty for a table's empty cell.
    long: LongAnswer | None = None

    @property
    def reading(self) -> str:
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


def replies_to(question: str, finding: Finding, settings: DecisionSettings) -> Iterator[Reply]:
    """One for each place in the part that may answer. There is always one."""
    part, found = finding.hit.part, finding.candidates
    if found is None:
        yield Reply(finding, _whole(part, Span(part.start, part.start + 1)), {})
        return
    found = _of_the_person_asked_about(question, found)
    finding = finding._replace(candidates=found)
    places: list[LongAnswer | None] = []
    for long in sorted(found.long_answers, key=lambda long: -long.log_odds)[:_MOST_PLACES]:
        if not any(place and overlap(place.span, long.span) for place in places):
            places.append(long)
    for place in places or [None]:
        yield _reply(question, finding, found, place, settings)


def overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _of_the_person_asked_about(question: str, found: Candidates) -> Candidates:
    """Without spans about someone else. A long answer of that kind gives way to the next span."""

    def fits(span: Span) -> bool:
        return not is_of_another_person(question, found.passage, span)

    spans = [(span, logit) for span, logit in found.answers if fits(span)]
    long_answers = []
    for long in found.long_answers:
        if not fits(long.core):
            span, margin = spans[0] if spans else (long.span, -math.inf)
            odds = min(long.log_odds, clipped((margin - (found.no_answer or 0)) / 2))
            long = long._replace(span=span, core=span, log_odds=odds)
        elif not fits(long.span):
            long = long._replace(span=long.core)
        long_answers.append(long)
    vote = found.yes_or_no if spans[:1] == list(found.answers[:1]) else None
    return replace(found, answers=spans, long_answers=long_answers, yes_or_no=vote)


def _reply(
    question: str,
    finding: Finding,
    found: Candidates,
    long: LongAnswer | None,
    settings: DecisionSettings,
) -> Reply:
    part, document = finding.hit.part, finding.hit.part.document
    chances = found.probabilities(settings.calibration)
    spans = [(choice, chance) for choice, chance in chances if isinstance(choice, Span)]
    in_a_word = sum(chance for choice, chance in chances if isinstance(choice, str))
    in_a_span = sum(chance for _, chance in spans)
    best, chance = spans[0] if spans else (None, 0.0)
    share, is_sure = chance / max(in_a_span, 1e-30), chance >= _SURE_OF_A_SPAN
    if long:
        best = best if best and overlap(best, long.span) else None
        inside = sum(chance for span, chance in spans if overlap(span, long.span))
        signals = {"long": clipped(long.log_odds), "fact": long.kinds["span"]}
        signals["short"] = log_odds_of(inside + in_a_word * bool(best))
        signals["yes_or_no"] = long.kinds["yes"] + long.kinds["no"]
        is_a_fact = _asks_for_a_fact(question, long, is_sure)
        is_narrowed = long.log_odds >= _LEAST_LOG_ODDS_TO_NARROW
        is_short = is_a_fact and share >= _LEAST_SHARE_OF_A_SPAN and (is_narrowed or is_sure)
        if settings.is_user_trained:
            is_short = is_sure and not _WHY_OR_HOW.match(question)
        is_short = bool(best) and is_short
        span, core = _extent(question, part, long, best)
        item = part.in_document(best) if best else core
        if _WHICH_ARE.match(question) and (whole_list := extent.list_around(document, item)):
            span, is_short = whole_list, False
    else:
        signals, is_short = {"short": log_odds_of(in_a_span + in_a_word)}, is_sure
        is_a_fact, is_narrowed = False, bool(best) and in_a_span + in_a_word >= _SURE_OF_A_SPAN
        span = core = part.in_document(best) if best else Span(part.start, part.start + 1)
    short = short_answer(document, part.in_document(best), question) if is_short and best else None
    if is_a_fact and (cell := looked_up(part, question)):
        short, share = cell, 1.0
        signals |= {name: max(signals[name], _AS_SURE_AS_A_LOOKUP) for name in ("long", "short")}
    # A text that was not searched has no part to fall back on.
    is_whole = not (is_narrowed or short) and bool(finding.hit.signals)
    signals |= {"is_whole": is_whole, "is_short": bool(short)}
    signals["share_of_the_span"] = math.log(share) if short else 0.0
    if short:
        around = extent.sentences(document, Span(min(short.start, short.end - 1), short.end))
        return Reply(finding, extent.Quotation(around), signals, short, long)
    quotation = _whole(part, core) if is_whole else extent.in_full(document, span, core)
    return Reply(finding, quotation, signals, None, long)


def _asks_for_a_fact(question: str, long: LongAnswer, is_sure_of_a_span: bool) -> bool:
    """The head has the say. But a plain wh-question, with a span that is sure, needs less of it."""
    is_plain = _WH_WORD.search(question) and not _FIRST_PERSON.search(question)
    least = 0.1 if is_plain and is_sure_of_a_span and len(question.split()) <= 25 else 0.5
    return long.kinds["span"] >= least and not _WHY_OR_HOW.match(question)


def _extent(question: str, part: Part, long: LongAnswer, best: Span | None) -> tuple[Span, Span]:
    """The long answer, and its core. The head knows where one starts better than where it ends."""
    document, span = part.document, part.in_document(long.span)
    start = part.in_document(long.core).start
    core = Span(start, start + 1)
    if best:
        short = part.in_document(best)
        core = Span(min(core.start, short.start), max(core.end, short.end))
    if long.log_odds < _LEAST_LOG_ODDS_TO_TRIM:
        if part.end - part.start > LONGEST_LIST:  # It was read whole, and a window is too much.
            span = extent.paragraphs(document, core)
        return extent.within_sections(document, span, core), core
    if long.kinds["none"] < 0.5 or question.lower().startswith("why"):
        return core, core
    return Span(
        core.start, max(core.end, min(extent.paragraphs(document, core).end, span.end))
    ), core


def _whole(part: Part, core: Span) -> extent.Quotation:
    text = part.text
    start, end = part.end - len(text.lstrip()), part.start + len(text.rstrip())
    return extent.in_full(part.document, Span(start, end), core)
