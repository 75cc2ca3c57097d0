"""Training curves and F1 by turn, as SVG images inside the page."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cat_bert.research.reporting.baselines import ABSTAIN, NEXT_WORDS
from cat_bert.research.reporting.comparison import Section
from cat_bert.research.reporting.runs import Run
from cat_bert.research.scoring.predictions import QuestionScores
from cat_bert.research.training.summaries import read_events

_MAX_POINTS = 40
# A fixed salt makes the same runs give the same file. A $ in a folder's name is not mathematics.
_STYLE: Any = {"svg.hashsalt": "cat-bert", "text.parse_math": False, "font.size": 9}

Points = list[tuple[float, float]]


class Chart(NamedTuple):
    caption: str
    source: str


def charts(section: Section) -> Iterator[Chart]:
    if section.dev is None:
        return
    task, systems = section.dev.task.name, section.systems
    logs = {label: read_scalars(runs) for label, runs in systems.items()}
    losses = {label: _downsample(log.get(f"loss/{task}", [])) for label, log in logs.items()}
    if any(losses.values()):
        yield Chart(f"Training loss on {task}", _plot(losses, "Step", "Loss"))
    scores = {label: log.get(f"dev_f1/{task}", []) for label, log in logs.items()}
    if any(len(points) > 1 for points in scores.values()):
        yield Chart(f"Dev F1 on {task} during training", _plot(scores, "Step", "F1"))
    if any(len(dialogue.turns) > 1 for dialogue in section.dev.dialogues):
        by_label = {
            label: [run.question_scores[task] for run in runs] for label, runs in systems.items()
        }
        by_label |= {
            name: [question_scores] for name, question_scores in section.dev.baselines.items()
        }
        by_turn = {label: f1_by_turn(seeds) for label, seeds in by_label.items()}
        yield Chart(f"F1 by turn on {task}", _plot(by_turn, "Turn", "F1"))


def read_scalars(runs: Sequence[Run]) -> dict[str, Points]:
    """Each tag's mean over `runs` at each step. A step logged twice keeps its last value."""
    logged: dict[str, dict[int, dict[Run, float]]] = defaultdict(lambda: defaultdict(dict))
    for run in runs:
        for event in read_events(run.folder.tensorboard):
            for value in event.summary.value:
                logged[value.tag][event.step][run] = float(tf.make_ndarray(value.tensor))
    return {
        tag: [(step, float(np.mean(list(steps[step].values())))) for step in sorted(steps)]
        for tag, steps in logged.items()
    }


def f1_by_turn(seeds: Sequence[QuestionScores]) -> Points:
    values = defaultdict(list)
    for dialogue in (dialogue for question_scores in seeds for dialogue in question_scores):
        for turn, scored in enumerate(dialogue, start=1):
            if "f1" in scored.scores:
                values[turn].append(100 * scored.scores["f1"])
    return [(turn, float(np.mean(values[turn]))) for turn in sorted(values)]


def _downsample(points: Points) -> Points:
    """Averages neighbouring points, since each is a noisy mean of only ten steps."""
    count = min(-(-len(points) // 2), _MAX_POINTS)
    return [tuple(part.mean(axis=0)) for part in np.array_split(points, count)] if count else []


def _plot(lines: Mapping[str, Points], x_title: str, y_title: str) -> str:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.6, 3.2 + 0.09 * len(lines)), layout="constrained")
        axes = figure.subplots()
        drawn = {}
        for number, (label, points) in enumerate(lines.items()):
            style: Any = {"color": f"C{number % 10}", "linestyle": ("-", "-.")[number // 10 % 2]}
            if label in (NEXT_WORDS, ABSTAIN):
                style = {"color": "black", "linestyle": "--" if label == NEXT_WORDS else ":"}
            if points:
                x, y = zip(*points, strict=True)
                [drawn[label]] = axes.plot(x, y, marker=".", markersize=4, linewidth=1.2, **style)
        axes.set(xlabel=x_title, ylabel=y_title)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=2, frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
