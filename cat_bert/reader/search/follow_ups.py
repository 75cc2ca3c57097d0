"""Signs in a question's wording that it depends on the turns before it."""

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
_MOST_TURNS = 3


def wording(question: str) -> dict[str, float]:
    count = sum(bool(terms_of(word, ENGLISH)) for word in words_of(question[:500]))
    return {
        "opens_with_a_connective": bool(_CONNECTIVE.match(question)),
        "has_a_pronoun": bool(_PRONOUN.search(question)) / (1 + max(count - 4, 0)),
        "fewness_of_words": 1 / (1 + count),
    }


def subject_of(earlier: Sequence[str]) -> list[str]:
    """The last questions, back to one that stands on its own. Oldest first."""
    for back, question in enumerate(reversed(earlier), 1):
        signs = wording(question)
        if not (
            signs["opens_with_a_connective"]
            or signs["has_a_pronoun"] > 0.4
            or signs["fewness_of_words"] > 0.4
        ):
            kept = list(earlier[-back:])
            return kept[:1] + kept[1:][1 - _MOST_TURNS :]
    return list(earlier[-_MOST_TURNS:])
