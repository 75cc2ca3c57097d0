"""Which of the pack's windows to train on, where there is no time for them all."""

import numpy as np

from data_prep.bundled.packed import Windows

# "new_sources" is for an adapter that knows only the three tasks. It costs QuAC a few points of F1,
# which is why "balanced" gives the tasks twice the share.
MIXTURES = ("new_sources", "balanced")
_PERCENT_IN_EACH_MIXTURE = {
    "manuals": (27, 24),
    "written": (21, 16),
    "manuals_in_view": (9, 6),
    "boolq": (9, 10),
    "templates": (5, 3),
    "contracts": (4.5, 5),
    "clapnq": (2.5, 2),
    "doc2dial": (1.5, 1),
    "doqa": (1.5, 1),
    "among_others": (1.5, 1.5),
    "squad2": (6, 8),
    "coqa": (5.5, 7.5),
    "quac": (2.5, 12),
    "conversations": (2, 1.5),
    "unrelated": (1.5, 1.5),
}
# Of the chunks that the search finds, three in four hold no answer.
_SEARCHED_SOURCES, _WEIGHT_OF_AN_ANSWER = ("manuals", "contracts"), 3.0


def shares_of(mixture: str) -> dict[str, float]:
    column = MIXTURES.index(mixture)
    return {source: row[column] for source, row in _PERCENT_IN_EACH_MIXTURE.items()}


def drawn(windows: Windows, mixture: str, count: int, random: np.random.Generator) -> np.ndarray:
    """No window is drawn again until all of its source's have been."""
    chosen, has_an_answer = [], windows.labels[:, -1, 0] > 0
    for source, share in shares_of(mixture).items():
        own = np.flatnonzero((windows.sources == source) & ~windows.is_held_out)
        is_favoured = has_an_answer[own] & (source in _SEARCHED_SOURCES)
        weights = np.where(is_favoured, _WEIGHT_OF_AN_ANSWER, 1.0)
        order = random.choice(own, len(own), replace=False, p=weights / weights.sum())
        chosen.append(np.resize(order, int(np.ceil(count * share / 100))))
    return random.permutation(np.concatenate(chosen))[:count]
