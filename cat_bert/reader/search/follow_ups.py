"""Features of a question's wording that show whether it depends on the turns before it."""

import re
from collections.abc import Sequence

from cat_bert.reader.index.terms import ENGLISH, terms_of, words_of

_CONNECTIVE = re.compile(
    r"\W*(?:and|but|or|so|also|then|what about|how about|what if|why not)\b", re.I
)
_PRONOUN = re.compile(
    r"\b(?:[Ii]ts?|(?i:they|them|their|those|these|he|him|his|she|her|else|instead|too|the rest)"
    r"|(?i:that|this|there|ones?|then)"
    r"(?=\W*$| (?:is|was|be|for|in|on|to|run|fail|mean|work|cost|take))"
    r"|(?i:(?:which|that|this) one))\b"
)
_MAX_TURNS = 3


def wording_features(question: str) -> dict[str, float]:
    count = sum(bool(terms_of(word, ENGLISH)) for word in words_of(question[:500]))
    return {
        "opens_with_a_connective": bool(_CONNECTIVE.match(question)),
        "has_a_pronoun": bool(_PRONOUN.search(question)) / (1 + max(count - 4, 0)),
        "inverse_term_count": 1 / (1 + count),
    }


def subject_of(previous: Sequence[str]) -> list[str]:
    """The last questions, back to one that stands on its own. Oldest first."""
    for back, question in enumerate(reversed(previous), 1):
        prior_features = wording_features(question)
        if not (
            prior_features["opens_with_a_connective"]
            or prior_features["has_a_pronoun"] > 0.4
            or prior_features["inverse_term_count"] > 0.4
        ):
            kept = list(previous[-back:])
            return kept[:1] + kept[1:][1 - _MAX_TURNS :]
    return list(previous[-_MAX_TURNS:])
