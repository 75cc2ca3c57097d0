"""Which of the pack's windows to train on, where there is no time for them all."""

import numpy as np

from data_prep.bundled.packed import Windows

# In percent. The sources that the starting adapter has not seen take the most.
SHARES: dict[str, float] = {
    "manuals": 27,
    "written": 21,
    "manuals_in_view": 9,
    "boolq": 9,
    "templates": 5,
}
SHARES |= {"contracts": 4.5, "clapnq": 2.5, "doc2dial": 1.5, "doqa": 1.5, "among_others": 1.5}
SHARES |= {"squad2": 6, "coqa": 5.5, "quac": 2.5, "conversations": 2, "unrelated": 1.5}
# Of the parts that the search finds, three in four hold no answer.
_SEARCHED_SOURCES, _WEIGHT_OF_AN_ANSWER = ("manuals", "contracts"), 3.0


def drawn(windows: Windows, count: int, random: np.random.Generator) -> np.ndarray:
    """No window is drawn again until all of its source's have been."""
    chosen, has_an_answer = [], windows.labels[:, -1, 0] > 0
    for source, share in SHARES.items():
        own = np.flatnonzero((windows.sources == source) & ~windows.is_held_out)
        is_favoured = has_an_answer[own] & (source in _SEARCHED_SOURCES)
        weights = np.where(is_favoured, _WEIGHT_OF_AN_ANSWER, 1.0)
        order = random.choice(own, len(own), replace=False, p=weights / weights.sum())
        chosen.append(np.resize(order, int(np.ceil(count * share / 100))))
    return random.permutation(np.concatenate(chosen))[:count]
