"""Users' own tasks: SQuAD 2.0's format and metric, fixed for yes, no and very short answers."""

import functools

from cat_bert.core.dialogue import Turn
from cat_bert.core.text import overlap
from cat_bert.research.scoring import squad

_YES_OR_NO = (["yes"], ["no"])


def compare(turn: Turn, text: str) -> tuple[float, float]:
    """Exact match and F1, each against its best reference. An unanswerable turn has none."""
    exacts, f1s = zip(*(_against(one, text) for one in turn.references or [""]), strict=True)
    return max(exacts), max(f1s)


def _against(reference: str, text: str) -> tuple[float, float]:
    predicted, expected = overlap.words(text), overlap.words(reference)
    if not predicted or not expected:
        # SQuAD drops articles and punctuation, after which the grade "A" equals no answer.
        predicted, expected = _words_as_written(text), _words_as_written(reference)
    exact = float(predicted == expected)
    if predicted in _YES_OR_NO or expected in _YES_OR_NO:
        return exact, exact  # The span "no parking" is not half of the answer "no".
    return exact, overlap.f1_of_words(predicted, expected)


def _words_as_written(text: str) -> list[str]:
    return [word.strip(".,;:!?\"'()[]") or word for word in text.lower().split()]


render = squad.render
score_questions = functools.partial(squad.score_questions, compare=compare)
score = functools.partial(squad.score, compare=compare)
