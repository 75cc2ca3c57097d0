"""Detects out-of-vocabulary text, which becomes [UNK] and so is invisible to the model."""

import numpy as np

from cat_bert.core.tokenizers.base import Tokens
from cat_bert.errors import InputError

# The largest share of letters that may be [UNK]. A passage may quote a name in another script, and
# a question may be mostly that name.
MAX_PASSAGE_SHARE, MAX_QUESTION_SHARE = 0.2, 0.75
MIN_UNKNOWN_LETTERS = 8


def count_unknown_letters(text: str, tokens: Tokens, unknown: int | None) -> np.ndarray:
    """The number of letters inside [UNK] tokens, and of all letters. Symbols do not count."""
    positions = np.flatnonzero(tokens.ids == unknown) if unknown is not None else ()
    unknown_text = "".join(text[tokens.starts[at] : tokens.ends[at]] for at in positions)
    # An ASCII letter is in an [UNK] only because of its neighbour, or in an overlong word.
    count = sum(letter.isalpha() and not letter.isascii() for letter in unknown_text)
    return np.array([count, sum(map(str.isalpha, text)) if count else len(text)])


def check_unknown_share(name: str, letters: np.ndarray, limit: float) -> None:
    unknown, total = letters
    if unknown >= min(MIN_UNKNOWN_LETTERS, total) and unknown > limit * total:
        raise InputError(
            f"the model's vocabulary cannot spell {unknown / total:.0%} of the letters in {name}, "
            "which would be read as [UNK]; use or train a model whose backbone knows this "
            "script, such as google-bert/bert-base-multilingual-cased"
        )
