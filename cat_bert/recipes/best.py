"""Beyond the paper: the best reader we have for two cores, and its ideas at full size."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import RunConfig, Stage, TaskPolicy
from cat_bert.recipes.cpu import small
from cat_bert.recipes.paper import ALL_TASKS, Tasks, algorithm_1, paper_wwm


def _favouring_the_target(stages: tuple[Stage, ...], tasks: Tasks) -> tuple[Stage, ...]:
    policy = TaskPolicy(dict.fromkeys(tasks, 2.0) | {tasks[0]: 3.0})
    return replace(stages[0], policy=policy), *stages[1:]


def best_cpu(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A 12-layer MiniLM with history distances, full labels and expected-F1 decoding."""
    like = small(tasks)
    return replace(
        like,
        backbone="cross-encoder/ms-marco-MiniLM-L12-v2",
        stages=_favouring_the_target(algorithm_1(1000 * len(tasks), 7e-5), tasks),
        features=replace(like.features, full_labels=True, history_distances=True),
        expected_f1=True,
    )


def best_gpu(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """`best_cpu`'s ideas on the paper's whole-word-masking BERT-large. It has not been run."""
    paper, ours = paper_wwm(tasks), best_cpu(tasks)
    return replace(
        paper,
        stages=_favouring_the_target(paper.stages, tasks),
        features=ours.features,
        history_rate_multiplier=ours.history_rate_multiplier,
        expected_f1=ours.expected_f1,
    )


RECIPES: tuple[Callable[..., RunConfig], ...] = (best_cpu, best_gpu)
