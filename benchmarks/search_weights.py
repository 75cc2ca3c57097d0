"""Fits the weights of the search's clues on training data, with no model.

The histories are made as hard as real use: some earlier answers are missing or from the wrong
place, and some conversations follow one on another subject.
"""

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from absl import app, flags
from scipy import optimize, special

from benchmarks import folders
from cat_bert.dialogue import Exchange
from cat_bert.retrieval import search

DATA = flags.DEFINE_string("data_dir", None, "Holds coqa/, quac/ and squad2/.", required=True)
DOC2DIAL = flags.DEFINE_string("doc2dial_dir", None, "Holds doc2dial_*.jsonl.", required=True)
_QUESTIONS, _PASSAGES = 700, 130  # Of each dataset.
_MISTAKES, _ABSTENTIONS, _NEW_SUBJECTS = 0.15, 0.2, 0.5

Case = tuple[str, list[Exchange], int]  # A question, its history and the right part.


def cases(folder: folders.Folder, index: search.Search) -> Iterator[Case]:
    draw = random.Random(0)
    for talk in draw.sample(folder.talks, len(folder.talks)):
        other = draw.choice(folder.talks)
        history = list(map(other.exchange, other.dialogue.turns[:3]))
        history *= draw.random() < _NEW_SUBJECTS
        for exchange in map(talk.exchange, talk.dialogue.turns[:8]):
            if exchange.start is not None:
                yield exchange.question, history[:], index.part_at(talk.document, exchange.start)
            if draw.random() < _MISTAKES:
                part = draw.choice(index.find(exchange.question, history)).part
                exchange = replace(exchange, start=part.start, document=part.document.name)
            elif draw.random() < _ABSTENTIONS:
                exchange = Exchange(exchange.question)
            history.append(exchange)


def main(_: list[str]) -> None:
    data, trials = Path(DATA.value), {}
    sets = {task: folders.stories(task, data / task / "train.json") for task in ("coqa", "quac")}
    for task, (documents, talks) in sets.items():
        names = {document.name for document in documents[:_PASSAGES]}
        sets[task] = folders.Folder(
            documents[:_PASSAGES], [t for t in talks if t.document in names]
        )
    sets["squad2"] = folders.squad(data / "squad2/train.json")
    sets["doc2dial"] = folders.doc2dial(Path(DOC2DIAL.value), for_tuning=True)
    for name, folder in sets.items():
        index = search.Search(folder.documents)
        trials[name] = index, list(itertools.islice(cases(folder, index), _QUESTIONS))
    examples = [
        (np.stack([index.clues(q, history) for q, history, _ in some]), [at for *_, at in some])
        for index, some in trials.values()
    ]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros_like(weights)
        for clues, right in examples:  # [questions, clues, parts]
            rows, scores = np.arange(len(right)), weights.astype(np.float32) @ clues
            chances = special.log_softmax(scores, axis=1)
            total -= chances[rows, right].mean(dtype=float)
            expected = (clues @ np.exp(chances)[..., None])[..., 0]
            gradient += (expected - clues[rows, :, right]).mean(0)
        return total, gradient

    search.WEIGHTS[:] = optimize.minimize(loss, search.WEIGHTS.astype(float), jac=True, tol=1e-3).x
    print("weights:", search.WEIGHTS.round(2))
    for name, (index, some) in trials.items():
        with_history, alone = (
            np.mean(
                [
                    index.parts[at] in [h.part for h in index.find(q, past * n)]
                    for q, past, at in some
                ]
            )
            for n in (1, 0)
        )
        print(f"{name}: the right part is read for {with_history:.1%}; with no history {alone:.1%}")


if __name__ == "__main__":
    app.run(main)
