"""Chooses among the parts' replies, a yes or a no, and no answer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cat_bert.answers import Answer, Evidence
from cat_bert.core.decoding.candidates import SURE, Candidates
from cat_bert.core.dialogue import Span, YesOrNo
from cat_bert.reader.answering.deciding import extent
from cat_bert.reader.answering.deciding.candidates import (
    DecisionSettings,
    Finding,
    Reply,
    overlap,
    replies_to,
)
from cat_bert.reader.answering.deciding.confidence import Regression, clipped, log_odds_of, weights
from cat_bert.reader.answering.deciding.short_answers import is_negative, short_answer
from cat_bert.reader.answering.deciding.term_coverage import likeness
from cat_bert.reader.index.chunks import Part

_USUAL_QUESTION = 12  # Words. The reader is less use on a pasted message, and the search more.
# It abstains if "no answer" has this chance, and this share of the best reply's. A wrong answer
# costs a person more than the closest passages do, but a few words that were searched for are
# soon checked.
_LEAST_CHANCE_OF_NONE, _CAUTION, _CAUTION_FOR_A_FEW_WORDS = 0.25, 0.7, 1.5
# Of the question's words. The heads are sure of "no" to "Can I buy gift cards online?", from
# "Gift cards cannot be returned", which says nothing of buying or of online.
_MOST_MISSING_FOR_A_BARE_WORD = 1 / 3


class Choices(NamedTuple):
    """What can be said to a question, each with the regression that gives its chance."""

    replies: list[tuple[Reply, Regression]]  # Best first.
    no_answer: Regression
    yes_or_no: tuple[YesOrNo, Regression] | None  # In place of the best reply.


def decide(question: str, findings: Sequence[Finding], settings: DecisionSettings) -> list[Answer]:
    """Distinct answers, the one to give first."""
    (hit, found), *_ = findings
    if found and not hit.signals and (settings.is_user_trained or not found.long_answers):
        # The model's own calibration was fitted on such passages.
        answers = found.for_a_person(settings.with_threshold)
        return _distinct([_with_context(answer, hit.part, question) for answer in answers])
    choices = choices_for(question, findings, settings)
    replies = [answer_of(reply, regression.chance()) for reply, regression in choices.replies]
    best, none = choices.replies[0][0], _no_answer(choices.no_answer.chance())
    caution = _CAUTION_FOR_A_FEW_WORDS if best.short and hit.signals else _CAUTION
    needed = max(_LEAST_CHANCE_OF_NONE, caution * replies[0].score)
    abstains = none.score >= needed * settings.reluctance_to_abstain
    if not best.signals and "reranker" not in hit.signals:
        # The regressions know only English, so any part that shares a word is given.
        abstains = not any(each.hit.signals["coverage"] for each in findings)
    others = [replace(other, score=min(other.score, replies[0].score)) for other in replies[1:]]
    others += [*_other_spans(best, replies[0], settings, question)]
    if said := _yes_or_no(choices, replies[0], settings):
        replies[0] = said
    if abstains:
        return _distinct([none, replies[0], *sorted(others, key=lambda other: -other.score)])
    return _distinct([replies[0], *sorted([none, *others], key=lambda other: -other.score)])


def choices_for(question: str, findings: Sequence[Finding], settings: DecisionSettings) -> Choices:
    replies = [reply for each in findings for reply in replies_to(question, each, settings)]
    replies.sort(key=_strength, reverse=True)
    rated = [(reply, _regression_for(question, reply, replies)) for reply in replies]
    best, regression = rated[0]
    alike = [other.features for _, other in rated if other.name == regression.name]
    features = dict(regression.features)
    for name in features.keys() & {"long", "short", "reranker", "meaning", "coverage"}:
        features[name] = max(other[name] for other in alike)
    no_answer = Regression(regression.name.replace("reply", "no_answer"), features)
    return Choices(rated, no_answer, _vote(best, regression, settings))


def answer_of(reply: Reply, score: float) -> Answer:
    part, (around, continues) = reply.finding.hit.part, reply.quotation
    span = reply.short or around
    if span.start == span.end:
        return _no_answer(score)
    return replace(_quoted(part, span, around, score), continues=continues)


def _strength(reply: Reply) -> float:
    """For the order. On unseen kinds of text, these two scores do better than all the features."""
    weight = weights()["reader_beside_search"].get(reply.reading, 0.0)
    return reply.finding.hit.score + weight * reply.signals.get(reply.reading, 0.0)


def _regression_for(question: str, reply: Reply, replies: Sequence[Reply]) -> Regression:
    wordiness = max(math.log(len(question.split()) / _USUAL_QUESTION), 0.0)
    hit = reply.finding.hit
    search = "reranked" if "reranker" in hit.signals else "searched" if hit.signals else "whole"
    reading = reply.reading
    features = {**hit.signals, **reply.signals, "wordiness": wordiness}
    if hit.signals:
        scores = [other.finding.hit.score for other in replies]
        features["lead_in_the_search"] = clipped(hit.score - float(np.logaddexp.reduce(scores)))
    if reply.signals:
        features |= likeness(question, hit.part, reply.quotation.span)
        own = reply.signals[reading]
        rivals = [other.signals[reading] / 2 for other in replies if reading in other.signals]
        features["lead_in_the_reading"] = own / 2 - float(np.logaddexp.reduce(rivals))
        features["reading_if_wordy"] = own * wordiness
    if reply.long:
        features["short_if_a_fact"] = reply.signals["short"] * reply.signals["fact"]
        features["missing_if_yes_or_no"] = features["words_not_in_the_part"] * features["yes_or_no"]
    return Regression(f"reply/{search}/{reading}", features)


def _vote(
    best: Reply, regression: Regression, settings: DecisionSettings
) -> tuple[YesOrNo, Regression] | None:
    """Both heads say which word, and the place has to be the right one."""
    long, found = best.long, best.finding.candidates
    if not (long and found and found.yes_or_no) or best.signals["yes_or_no"] < 0.5:
        return None
    if regression.features["words_not_nearby"] > _MOST_MISSING_FOR_A_BARE_WORD:
        return None
    word: YesOrNo = "yes" if long.kinds["yes"] > long.kinds["no"] else "no"
    lead = clipped(found.yes_or_no.log_odds(settings.calibration))
    features = {"long": log_odds_of(long.kinds[word]), "short": lead if word == "yes" else -lead}
    features |= {"place": regression.log_odds(), "is_no": word == "no"}
    features |= {
        name: regression.features[name] for name in ("words_not_nearby", "names_not_nearby")
    }
    evidence = best.finding.hit.part.document.text[slice(*best.quotation.span)]
    features["is_a_stated_no"] = is_negative(evidence) and word == "no"
    return word, Regression("yes_or_no", features)


def _yes_or_no(choices: Choices, quoted: Answer, settings: DecisionSettings) -> Answer | None:
    best, said = choices.replies[0][0], quoted
    if best.long and not settings.is_user_trained:
        if choices.yes_or_no and (chance := choices.yes_or_no[1].chance()) >= SURE:
            word = choices.yes_or_no[0]
            said = replace(quoted, kind=word, text=word, start=None, end=None, score=chance)
    elif found := best.finding.candidates:
        own = found.for_a_person(settings.calibration)[0]
        said = replace(_with_context(own, best.finding.hit.part, ""), score=quoted.score)
    return said if said.kind in ("yes", "no") and said.evidence else None


def _other_spans(
    best: Reply, given: Answer, settings: DecisionSettings, question: str
) -> Iterator[Answer]:
    """Short answers from elsewhere in the best part. They share the chance that it is wrong."""
    part, found = best.finding.hit.part, best.finding.candidates or Candidates("", (), None)
    taken = [best.quotation.span]
    for answer in found.for_a_person(settings.calibration):
        if answer.kind == "span":
            answer = _with_context(answer, part, question)
            place = answer.evidence and Span(answer.evidence.start, answer.evidence.end)
            if place and not any(overlap(place, other) for other in taken):
                taken.append(place)
                yield replace(answer, score=min(answer.score * (1 - given.score), given.score))


def _with_context(answer: Answer, part: Part, question: str) -> Answer:
    """From offsets in a part's passage to its document's, with what a short answer must keep."""
    if not answer.evidence:
        return answer
    if answer.start is None or answer.end is None:
        around = part.in_document(Span(answer.evidence.start, answer.evidence.end))
        quoted = _quoted(part, around, extent.sentences(part.document, around), answer.score)
        return replace(answer, evidence=quoted.evidence, source=quoted.source)
    span = short_answer(part.document, part.in_document(Span(answer.start, answer.end)), question)
    if span.start == span.end:
        return _no_answer(answer.score)
    return _quoted(part, span, extent.sentences(part.document, span), answer.score)


def _quoted(part: Part, span: Span, around: Span, score: float) -> Answer:
    document = part.document
    header = extent.header_over(document, around)
    evidence = Evidence(document.text[slice(*around)], *around, header)
    text = document.text[slice(*span)]
    return Answer("span", text, *span, score, evidence, part.source(span.start))


def _no_answer(score: float) -> Answer:
    return Answer("none", "", None, None, score)


def _distinct(answers: Sequence[Answer]) -> list[Answer]:
    by_text: dict[tuple[str, str], Answer] = {}
    for answer in answers:
        by_text.setdefault((answer.kind, answer.text), answer)
    return list(by_text.values())
