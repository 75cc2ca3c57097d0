"""Text that a vocabulary cannot spell becomes [UNK], and the model would answer without it."""

import numpy as np

from cat_bert.core.tokenizers.base import Tokens
from cat_bert.errors import InputError

# A passage may quote a name in another script, and a question may be mostly that name.
PASSAGE_LIMIT, QUESTION_LIMIT = 0.2, 0.75
FEW_LETTERS = 8


def lost_letters(text: str, tokens: Tokens, unknown: int | None) -> np.ndarray:
    """How many letters are lost to [UNK], and how many there are. Symbols are not letters."""
    places = np.flatnonzero(tokens.ids == unknown) if unknown is not None else ()
    lost = "".join(text[tokens.starts[at] : tokens.ends[at]] for at in places)
    # An ASCII letter is lost only to a neighbour, or inside something too long to be a word.
    count = sum(letter.isalpha() and not letter.isascii() for letter in lost)
    return np.array([count, sum(map(str.isalpha, text)) if count else len(text)])


def check_spelling(name: str, letters: np.ndarray, limit: float) -> None:
    lost, total = letters
    if lost >= min(FEW_LETTERS, total) and lost > limit * total:
        raise InputError(
            f"the model's vocabulary cannot spell {lost / total:.0%} of the letters in {name}, "
            "which would be read as [UNK]; use or train a model whose backbone knows this "
            "script, such as google-bert/bert-base-multilingual-cased"
        )
