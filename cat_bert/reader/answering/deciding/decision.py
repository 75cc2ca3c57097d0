"""Chooses among the chunks' candidates, a yes or a no, and no answer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cat_bert.answers import Answer, Evidence
from cat_bert.core.decoding.n_best import MIN_YES_OR_NO_PROBABILITY, NBest
from cat_bert.core.dialogue import Span, YesOrNo
from cat_bert.reader.answering.deciding import extent
from cat_bert.reader.answering.deciding.candidates import (
    Candidate,
    DecisionSettings,
    ReadChunk,
    candidates_in,
    overlap,
)
from cat_bert.reader.answering.deciding.confidence import Regression, clipped, log_odds_of, weights
from cat_bert.reader.answering.deciding.short_answers import is_negative, short_answer
from cat_bert.reader.answering.deciding.term_coverage import missing_term_shares
from cat_bert.reader.index.chunks import Chunk

# Past this length, as in a pasted message, the reader is less reliable than the search.
_TYPICAL_QUESTION_WORDS = 12
# It abstains if "no answer" has this probability, and this ratio to the best candidate's. A wrong
# answer costs a person more than the related passages do, but a short one is quickly checked.
_MIN_NO_ANSWER_PROBABILITY, _ABSTAIN_RATIO, _ABSTAIN_RATIO_IF_SHORT = 0.25, 0.7, 1.5
# Of the question's words. The heads are sure of "no" to "Can I buy gift cards online?", from
# "Gift cards cannot be returned", which says nothing of buying or of online.
_MAX_MISSING_TERMS_FOR_YES_OR_NO = 1 / 3


class Choices(NamedTuple):
    """The possible replies, each with the regression that gives its probability."""

    candidates: list[tuple[Candidate, Regression]]  # Best first.
    no_answer: Regression
    yes_or_no: tuple[YesOrNo, Regression] | None  # In place of the best candidate.


def decide(
    question: str, read_chunks: Sequence[ReadChunk], settings: DecisionSettings
) -> list[Answer]:
    """Distinct answers, the one to give first."""
    (hit, found), *_ = read_chunks
    if found and not hit.signals and (settings.is_user_trained or not found.long_answers):
        # The model's own calibration was fitted on such passages.
        answers = found.for_conversation(settings.with_threshold)
        return _distinct([_with_context(answer, hit.chunk, question) for answer in answers])
    choices = choices_for(question, read_chunks, settings)
    answers = [
        answer_of(candidate, regression.probability())
        for candidate, regression in choices.candidates
    ]
    best, none = choices.candidates[0][0], _no_answer(choices.no_answer.probability())
    ratio = _ABSTAIN_RATIO_IF_SHORT if best.short and hit.signals else _ABSTAIN_RATIO
    needed = max(_MIN_NO_ANSWER_PROBABILITY, ratio * answers[0].score)
    abstains = none.score >= needed * settings.reluctance_to_abstain
    if not best.signals and "reranker" not in hit.signals:
        # The regressions know only English, so any chunk that shares a word is given.
        abstains = not any(each.hit.signals["coverage"] for each in read_chunks)
    others = [replace(other, score=min(other.score, answers[0].score)) for other in answers[1:]]
    others += [*_other_spans(best, answers[0], settings, question)]
    if yes_or_no := _yes_or_no(choices, answers[0], settings):
        answers[0] = yes_or_no
    if abstains:
        return _distinct([none, answers[0], *sorted(others, key=lambda other: -other.score)])
    return _distinct([answers[0], *sorted([none, *others], key=lambda other: -other.score)])


def choices_for(
    question: str, read_chunks: Sequence[ReadChunk], settings: DecisionSettings
) -> Choices:
    candidates = [
        candidate for each in read_chunks for candidate in candidates_in(question, each, settings)
    ]
    candidates.sort(key=_ranking_score, reverse=True)
    rated = [
        (candidate, _regression_for(question, candidate, candidates)) for candidate in candidates
    ]
    best, regression = rated[0]
    comparable = [other.features for _, other in rated if other.name == regression.name]
    features = dict(regression.features)
    for name in features.keys() & {"long", "short", "reranker", "dense_score", "coverage"}:
        features[name] = max(other[name] for other in comparable)
    no_answer = Regression(regression.name.replace("reply", "no_answer"), features)
    return Choices(rated, no_answer, _yes_or_no_regression(best, regression, settings))


def answer_of(candidate: Candidate, score: float) -> Answer:
    chunk, (around, continues) = candidate.read.hit.chunk, candidate.quotation
    span = candidate.short or around
    if span.start == span.end:
        return _no_answer(score)
    return replace(_quoted(chunk, span, around, score), continues=continues)


def _ranking_score(candidate: Candidate) -> float:
    """The search's score plus the reader's. On unseen text it beats the confidence."""
    weight = weights()["reader_weight"].get(candidate.head, 0.0)
    return candidate.read.hit.score + weight * candidate.signals.get(candidate.head, 0.0)


def _regression_for(
    question: str, candidate: Candidate, candidates: Sequence[Candidate]
) -> Regression:
    log_question_length = max(math.log(len(question.split()) / _TYPICAL_QUESTION_WORDS), 0.0)
    hit = candidate.read.hit
    search = "reranked" if "reranker" in hit.signals else "searched" if hit.signals else "whole"
    head = candidate.head
    features = {**hit.signals, **candidate.signals, "log_question_length": log_question_length}
    if hit.signals:
        scores = [other.read.hit.score for other in candidates]
        features["search_margin"] = clipped(hit.score - float(np.logaddexp.reduce(scores)))
    if candidate.signals:
        features |= missing_term_shares(question, hit.chunk, candidate.quotation.span)
        own = candidate.signals[head]
        all_scores = [other.signals[head] / 2 for other in candidates if head in other.signals]
        features["reader_margin"] = own / 2 - float(np.logaddexp.reduce(all_scores))
        features["reader_score_times_length"] = own * log_question_length
    if candidate.long:
        features["short_if_a_fact"] = candidate.signals["short"] * candidate.signals["fact"]
        features["missing_if_yes_or_no"] = (
            features["missing_terms_in_chunk"] * features["yes_or_no"]
        )
    return Regression(f"reply/{search}/{head}", features)


def _yes_or_no_regression(
    best: Candidate, regression: Regression, settings: DecisionSettings
) -> tuple[YesOrNo, Regression] | None:
    """That the word is right: from both heads, and from the confidence in its evidence."""
    long, found = best.long, best.read.n_best
    if not (long and found and found.yes_or_no) or best.signals["yes_or_no"] < 0.5:
        return None
    if regression.features["missing_terms_nearby"] > _MAX_MISSING_TERMS_FOR_YES_OR_NO:
        return None
    word: YesOrNo = (
        "yes" if long.type_probabilities["yes"] > long.type_probabilities["no"] else "no"
    )
    margin = clipped(found.yes_or_no.log_odds(settings.calibration))
    features = {
        "long": log_odds_of(long.type_probabilities[word]),
        "short": margin if word == "yes" else -margin,
    }
    features |= {"place": regression.log_odds(), "is_no": word == "no"}
    features |= {
        name: regression.features[name] for name in ("missing_terms_nearby", "missing_names_nearby")
    }
    evidence = best.read.hit.chunk.document.text[slice(*best.quotation.span)]
    features["is_a_stated_no"] = is_negative(evidence) and word == "no"
    return word, Regression("yes_or_no", features)


def _yes_or_no(choices: Choices, quoted: Answer, settings: DecisionSettings) -> Answer | None:
    best, yes_or_no = choices.candidates[0][0], quoted
    if best.long and not settings.is_user_trained:
        if choices.yes_or_no:
            word, regression = choices.yes_or_no
            if (score := regression.probability()) >= MIN_YES_OR_NO_PROBABILITY:
                yes_or_no = replace(quoted, kind=word, text=word, start=None, end=None, score=score)
    elif found := best.read.n_best:
        own = found.for_conversation(settings.calibration)[0]
        yes_or_no = replace(_with_context(own, best.read.hit.chunk, ""), score=quoted.score)
    return yes_or_no if yes_or_no.kind in ("yes", "no") and yes_or_no.evidence else None


def _other_spans(
    best: Candidate, given: Answer, settings: DecisionSettings, question: str
) -> Iterator[Answer]:
    """Short answers from elsewhere in the best chunk. They share the remaining probability."""
    chunk, found = best.read.hit.chunk, best.read.n_best or NBest("", (), None)
    taken = [best.quotation.span]
    for answer in found.for_conversation(settings.calibration):
        if answer.kind == "span":
            answer = _with_context(answer, chunk, question)
            place = answer.evidence and Span(answer.evidence.start, answer.evidence.end)
            if place and not any(overlap(place, other) for other in taken):
                taken.append(place)
                yield replace(answer, score=min(answer.score * (1 - given.score), given.score))


def _with_context(answer: Answer, chunk: Chunk, question: str) -> Answer:
    """From offsets in a chunk's passage to its document's, with what a short answer must keep."""
    if not answer.evidence:
        return answer
    if answer.start is None or answer.end is None:
        around = chunk.in_document(Span(answer.evidence.start, answer.evidence.end))
        quoted = _quoted(chunk, around, extent.sentences(chunk.document, around), answer.score)
        return replace(answer, evidence=quoted.evidence, source=quoted.source)
    span = short_answer(chunk.document, chunk.in_document(Span(answer.start, answer.end)), question)
    if span.start == span.end:
        return _no_answer(answer.score)
    return _quoted(chunk, span, extent.sentences(chunk.document, span), answer.score)


def _quoted(chunk: Chunk, span: Span, around: Span, score: float) -> Answer:
    document = chunk.document
    header = extent.header_over(document, around)
    evidence = Evidence(document.text[slice(*around)], *around, header)
    text = document.text[slice(*span)]
    return Answer("span", text, *span, score, evidence, chunk.source(span.start))


def _no_answer(score: float) -> Answer:
    return Answer("none", "", None, None, score)


def _distinct(answers: Sequence[Answer]) -> list[Answer]:
    by_text: dict[tuple[str, str], Answer] = {}
    for answer in answers:
        by_text.setdefault((answer.kind, answer.text), answer)
    return list(by_text.values())
