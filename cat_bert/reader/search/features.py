"""What speaks for each part, and for the question being a follow-up. Their weights are fitted."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.core.dialogue import Exchange
from cat_bert.reader.search import follow_ups
from cat_bert.reader.search.corpus import Index
from cat_bert.reader.search.vectors import Vectors

_TURNS = 6  # How far back the conversation counts.
_FADING = 0.7  # What an answer counts for, beside the one after it.
_SAME_SUBJECT_PARTS = 12
_ABOUT_VERSIONS = re.compile(
    r"(?i)\b(?:versions?|releases?d?|changed|changes|changelog|new in"
    r"|since|added|fixed|v?\d+\.\d+)\b"
)


class Features(NamedTuple):
    of_question: dict[str, np.ndarray]  # Each is [parts].
    of_history: dict[str, np.ndarray]  # Empty for a first question.
    of_follow_up: dict[str, float]
    question: str  # With its typos mended.
    with_subject: str  # The same, after the earlier questions that give its subject.
    last_answered: int | None  # The part that gave the last answer.
    coverage: np.ndarray  # [parts]: the share of the question's words that each has, by rarity.


def features_of(
    index: Index, vectors: Vectors | None, question: str, history: Sequence[Exchange]
) -> Features:
    history, keywords = history[-_TURNS:], index.keywords
    question = keywords.mended(question)
    subject = keywords.mended(" ".join(follow_ups.subject_of([turn.question for turn in history])))
    with_subject = f"{subject[-500:]} {question}".strip()
    matches, is_about_versions = keywords.matches(question), bool(_ABOUT_VERSIONS.search(question))
    shares = matches.scores / max(matches.scores.max(), 1e-6)
    # Words that many parts have say less than rare ones, though some part always matches best.
    strength = min(matches.weight / np.log(index.size + 1) / 2, 1)
    own = {
        "keywords": shares,
        "rare_keywords": shares * strength,
        "keywords_nearby": index.best_nearby(shares),
        "keywords_in_heading": matches.in_headings,
        "navigation": index.parts["navigation"],
        "changelog": index.parts["is_changelog"] * np.float32(not is_about_versions),
        "shortness": 1 / np.sqrt(index.parts["length"] + 4),
    }
    if vectors:
        asked, *in_context = vectors.embedder.of_questions(
            [question, *[with_subject, subject] * bool(history)]
        )
        own["meaning"] = _standardised(vectors.cosines(asked), shares)
        own["meaning_nearby"] = index.best_nearby(own["meaning"])
    if not history:
        return Features(own, {}, {}, question, question, None, matches.coverage)

    earlier = keywords.matches(subject).scores
    earlier /= max(earlier.max(), 1e-6)
    answered = [index.part_at(t.document or "", t.start) for t in history if t.start is not None]
    context = _near_answers(index, answered) | {
        "subject_keywords": earlier,
        "subject_keywords_nearby": index.best_nearby(earlier),
        "both_keywords": np.sqrt(earlier * shares),
    }
    near = np.maximum(context["subject_keywords_nearby"], context["near_an_answer"]) > 0.8
    signs = follow_ups.wording(question) | {
        "bias": 1.0,
        "rarity_of_words": float(strength),
        "keywords_near_the_subject": float(shares[near].max(initial=0)),
    }
    if vectors:
        joined, of_subject = in_context
        context["joined_meaning"] = _standardised(vectors.cosines(joined), earlier)
        context["subject_meaning"] = _standardised(vectors.cosines(of_subject), earlier)
        context["subject_meaning_nearby"] = index.best_nearby(context["subject_meaning"])
        best = float(own["meaning"].max())
        signs |= {
            "best_meaning": best,
            "meaning_near_the_subject": float(own["meaning"][near].max(initial=0)) - best,
            "likeness_to_the_subject": float((asked * of_subject).sum()),
        }
    last = answered[-1] if answered else None
    return Features(own, context, signs, question, with_subject, last, matches.coverage)


def _standardised(cosines: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """On one scale for any embedder: 0 for the usual part, and about 1 for a good match.

    A part that has no vector yet is taken to match as well as its keywords do.
    """
    is_embedded = ~np.isnan(cosines)
    usual, best = cosines[is_embedded].mean(), cosines[is_embedded].max()
    # E5's cosines all lie between 0.7 and 0.9, and MiniLM's between 0 and 0.7.
    scale = max(0.6 * (1 - usual), 1e-6)
    return np.where(is_embedded, cosines - usual, shares * (best - usual)) / scale


def _near_answers(index: Index, answered: list[int]) -> dict[str, np.ndarray]:
    near, same, beside = np.zeros((3, index.size), np.float32)
    for at, part in enumerate(answered, 1):
        parts, weight = index.range_of(index.entry_at(part).name), _FADING ** (len(answered) - at)
        # In a book, the same document says little, and the same few pages much.
        distances = np.abs(np.arange(parts.start, parts.stop) - part)
        within = near[parts.start : parts.stop]
        np.maximum(within, weight / (1 + (distances / _SAME_SUBJECT_PARTS) ** 2), out=within)
        same[part] = beside[max(part - 1, parts.start) : min(part + 2, parts.stop)] = weight
    return {"near_an_answer": near, "same_part": same, "beside": beside}
