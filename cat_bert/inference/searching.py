"""Answers about documents: the search chooses parts, and their candidates compete on one scale."""

import bisect
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cat_bert.config import MAX_HISTORY_TURNS, Calibration
from cat_bert.dialogue import Answer, Evidence, Exchange, Query, Span, check_question
from cat_bert.documents.collection import Documents
from cat_bert.documents.parts import Part
from cat_bert.errors import InputError
from cat_bert.features.featurizer import Featurizer, TurnWindows
from cat_bert.inference.candidates import Candidates

# Every part that is read is another chance of a confident wrong answer, so a part that the search
# doubts needs a surer one. The search counts for half, since the model sees the same words again,
# and its say is capped so that a clear answer on a new subject still wins.
_DOUBT_WEIGHT, _MOST_DOUBT = 0.5, 3.0
_GAP = "\n\n"  # Ends a sentence.


@dataclass(frozen=True)
class DocumentQuery:
    documents: Documents
    question: str
    history: Sequence[Exchange] = ()


class Shortlist:
    """The parts to read for one question, each as a passage of its own."""

    def __init__(self, featurizer: Featurizer, query: DocumentQuery) -> None:
        documents, history = query.documents, list(query.history)
        check_question(query.question)
        for exchange in history:
            documents.check(exchange)
        self._is_searched = documents.search is not None
        if documents.search:
            hits: Sequence[tuple[Part, float]] = documents.search.find(query.question, history)
        else:
            whole = documents.document(documents.names[0])
            hits = [(Part(whole, 0, len(whole.text)), 0.0)]
        history = history[-MAX_HISTORY_TURNS:]
        said = [documents.text(e.document or "")[e.start : e.end] if e.end else "" for e in history]
        self.turns: list[TurnWindows] = []
        self._hits, refusals = [], []
        for part, doubt in hits:
            moved = [_seen_from(part, exchange) for exchange in history]
            local = Query(_lead(part) + part.text, query.question, moved)
            try:
                self.turns.append(featurizer.windows(local, said=said).check())
                self._hits.append((part, min(_DOUBT_WEIGHT * doubt, _MOST_DOUBT)))
            except InputError as error:  # One part in another script should not stop the rest.
                refusals.append(error)
        if not self.turns:
            raise refusals[0]

    def answers(self, found: Sequence[Candidates], calibration: Calibration) -> list[Answer]:
        """From the candidates of each of `turns`. Best first."""
        parts = [part for part, _ in self._hits]
        starts = [sum(len(p.text + _GAP) for p in parts[:at]) for at in range(len(parts))]
        if not self._is_searched:
            return [_placed(answer, parts, starts) for answer in found[0].for_a_person(calibration)]
        # The parts' texts are joined into one passage, so that one softmax covers all candidates.
        passage = _GAP.join(part.text for part in parts)
        scaled = [
            _scaled(candidates, part, start, doubt * calibration.temperature)
            for candidates, (part, doubt), start in zip(found, self._hits, starts, strict=True)
        ]
        # The strongest part comes first, since a yes or a no rests on the first span.
        scaled = sorted((each for each in scaled if each.answers), key=_strength, reverse=True)
        by_text: dict[str, tuple[Span, float]] = {}
        for span, logit in (answer for each in scaled for answer in each.answers):
            by_text.setdefault(passage[slice(*span)], (span, logit))
        vote = scaled[0].yes_or_no if scaled else None
        # Each part is another chance to find a false answer, so the best needs a wider margin.
        no_answer = math.log(len(parts)) * calibration.temperature
        merged = Candidates(passage, list(by_text.values()), no_answer, yes_or_no=vote)
        return [_placed(a, parts, starts) for a in _apart(merged.for_a_person(calibration))]


def _lead(part: Part) -> str:
    return part.label + _GAP if part.label else ""


def _seen_from(part: Part, exchange: Exchange) -> Exchange:
    """With offsets in the part's passage. An answer elsewhere gets 0 and 0, which marks nothing."""
    if exchange.start is None or exchange.end is None:
        return exchange
    start, end = max(exchange.start, part.start), min(exchange.end, part.end)
    if (exchange.document or "") != part.document.name or start >= end:
        return replace(exchange, start=0, end=0)
    shift = len(_lead(part)) - part.start
    return replace(exchange, start=start + shift, end=end + shift)


def _scaled(found: Candidates, part: Part, start: int, doubt: float) -> Candidates:
    """Logits become margins over the part's own no answer, and the part's text moves to `start`."""
    zero, lead, spans = (found.no_answer or 0.0) + doubt, len(_lead(part)), []
    for (first, last), logit in found.answers:
        if first < lead:  # The label is not at this place in the document, but its words may be.
            words = re.compile(rf"(?<!\w){re.escape(found.passage[first:last])}(?!\w)")
            if not (again := words.search(found.passage, lead)):
                continue
            first, last = again.span()
        spans.append((Span(first - lead + start, last - lead + start), logit - zero))
    vote = found.yes_or_no and found.yes_or_no._replace(logit=found.yes_or_no.logit - zero)
    return replace(found, answers=spans, yes_or_no=vote)


def _strength(found: Candidates) -> float:
    best = found.answers[0][1]
    return max(best, found.yes_or_no.logit) if found.yes_or_no else best


def _apart(answers: Sequence[Answer]) -> list[Answer]:
    """Alternatives from other places: a span from each sentence, and no stray yes or no."""
    yes_no = ("yes", "no")
    kept: list[Answer] = []
    taken: list[Evidence] = []
    for answer in answers:
        if answer.kind in yes_no and answers[0].kind not in yes_no:
            continue
        if answer.kind == "span" and (new := answer.evidence):
            if any(old.start < new.end and new.start < old.end for old in taken):
                continue
            taken.append(new)
        kept.append(answer)
    return kept


def _placed(answer: Answer, parts: Sequence[Part], starts: Sequence[int]) -> Answer:
    """From offsets in the joined parts to offsets in the answer's own document."""
    if not (evidence := answer.evidence):
        return answer
    at = bisect.bisect_right(starts, evidence.start) - 1
    document, shift = parts[at].document, parts[at].start - starts[at]
    evidence = replace(evidence, start=evidence.start + shift, end=evidence.end + shift)
    start, end = (None if edge is None else edge + shift for edge in (answer.start, answer.end))
    # A long passage is searched as a document with no name, and has no source.
    source = document.source(evidence.start if start is None else start) if document.name else None
    return replace(answer, start=start, end=end, evidence=evidence, source=source)
