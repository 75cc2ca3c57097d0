"""Puts the candidates of several parts on one scale, and places the answers in their documents."""

import bisect
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from cat_bert.config import Calibration
from cat_bert.deciding.candidates import Candidates
from cat_bert.dialogue import Answer, Evidence, Span
from cat_bert.retrieval.parts import Hit, Part

# Every part that is read is another chance of a confident wrong answer, so a part that the search
# ranks lower needs a surer one. The search counts for half, since the model sees the same words
# again, and the penalty is capped so that a clear answer on a new subject still wins.
_SEARCH_WEIGHT, _LARGEST_PENALTY = 0.5, 3.0
_GAP = "\n\n"  # Ends a sentence.


def decide(
    hits: Sequence[Hit], found: Sequence[Candidates], calibration: Calibration, is_searched: bool
) -> list[Answer]:
    """From the candidates of each hit's passage. Best first."""
    parts = [hit.part for hit in hits]
    starts = [sum(len(p.text + _GAP) for p in parts[:at]) for at in range(len(parts))]
    if not is_searched:  # The calibration was fitted on such passages, so it stands as it is.
        return [_placed(answer, parts, starts) for answer in found[0].for_a_person(calibration)]
    # The parts' texts are joined into one passage, so that one softmax covers all candidates.
    passage, best = _GAP.join(part.text for part in parts), max(hit.score for hit in hits)
    penalties = [min(_SEARCH_WEIGHT * (best - hit.score), _LARGEST_PENALTY) for hit in hits]
    scaled = [
        _scaled(candidates, part, start, penalty * calibration.temperature)
        for candidates, part, start, penalty in zip(found, parts, starts, penalties, strict=True)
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


def _scaled(found: Candidates, part: Part, start: int, penalty: float) -> Candidates:
    """Logits become margins over the part's own no answer, and the part's text moves to `start`."""
    zero, lead, spans = (found.no_answer or 0.0) + penalty, part.text_start, []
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
    # A plain passage is a document with no name, and has no source.
    source = document.source(evidence.start if start is None else start) if document.name else None
    return replace(answer, start=start, end=end, evidence=evidence, source=source)
