"""Which cases go into the long answers' task file, where there is no time for them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cat_bert.research.held_out import stable_hash
from data_prep.bundled import rewording
from data_prep.bundled.examples import Case, Example

PERCENT_OF_WINDOWS = {
    # A question with the chunks that the search finds.
    "best_six": 40,
    "everyday": 15.5,
    "manuals": 9,
    "manuals_in_view": 1.5,
    "contracts": 2,
    # A question with one passage.
    "written": 5,
    "squad2": 4,
    "epqa": 2,
    "boolq": 3,
    "clapnq": 1,
    "doc2dial": 1,
    # `near_misses.py`
    "sentence_removed": 2.5,
    "thing_swapped": 1.5,
    "word_swapped": 1.5,
    "name_swapped": 1.5,
    "another_person": 1.5,
    # `templates.py` and `made_up.py`, whose windows are short.
    "tables": 1.5,
    "settings": 0.5,
    "people": 1.5,
    "he_or_she": 0.75,
    "negation": 1,
    "exception": 1,
    "yes_or_no": 1.25,
}
_SEARCHED = ("best_six", "everyday", "manuals", "manuals_in_view", "contracts")
_SECOND_NEGATIVE_SHARE = 0.5
_MAX_SCORED_CASES, _MAX_SCORED_NEGATIVES = 30, 2


def drawn(cases: Iterable[Case], windows: int, piece: int) -> Iterator[Case]:
    """Each piece goes on where the one before stopped, so no case recurs until all have come."""
    by_kind = _by_kind(case for case in cases if not case.is_held_out)
    for kind, percent in PERCENT_OF_WINDOWS.items():
        quota, done = windows * percent / 100, 0
        for case in _endless(by_kind[kind], np.random.default_rng(stable_hash(kind))):
            if done >= quota * (piece + 1):
                break
            if done >= quota * piece:
                yield case
            done += len(case.examples)


def to_score(cases: Iterable[Case]) -> Iterator[Case]:
    """A few held-out cases of each kind. The reworded ones are those of "everyday" again."""
    by_kind, random = _by_kind(case for case in cases if case.is_held_out), np.random.default_rng(0)
    for kind in PERCENT_OF_WINDOWS:
        for case in sorted(by_kind[kind], key=_hash)[:_MAX_SCORED_CASES]:
            positives, negatives = _by_label(case.examples)
            kept = case._replace(examples=positives[:1] + negatives[:_MAX_SCORED_NEGATIVES])
            yield kept
            for wording in rewording.KINDS if kind == "everyday" else ():
                yield rewording.reworded(kept, wording, random)._replace(kind=wording)


def _endless(cases: Sequence[Case], random: np.random.Generator) -> Iterator[Case]:
    while cases:
        for at in random.permutation(len(cases)):
            case = _balanced(cases[at], random) if cases[at].kind in _SEARCHED else cases[at]
            yield rewording.at_random(case, random)


def _balanced(case: Case, random: np.random.Generator) -> Case:
    """One positive, and a negative or two. Most chunks are negatives, and would teach declining.

    The search's first are the likeliest to be drawn, since they are the ones to be told apart.
    """
    positives, negatives = _by_label(case.examples)
    wanted = 1 + bool(positives and random.random() < _SECOND_NEGATIVE_SHARE)
    examples = []
    for some, count in ((positives, 1), (negatives, wanted)):
        if some:
            weights = 1 / np.arange(1, len(some) + 1)
            chosen = random.choice(len(some), min(count, len(some)), False, weights / weights.sum())
            examples += [some[at] for at in chosen]
    return case._replace(examples=examples)


def _by_label(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    return [e for e in examples if e.is_answerable], [e for e in examples if not e.is_answerable]


def _by_kind(cases: Iterable[Case]) -> dict[str, list[Case]]:
    by_kind = defaultdict(list)
    for case in (case for case in cases if case.examples):
        by_kind[case.kind].append(case)
    return by_kind


def _hash(case: Case) -> int:
    return stable_hash(case.examples[0].query.question)
