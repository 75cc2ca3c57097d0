"""Earlier meanings of a recipe's name, so that a run begun under one can be finished."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import RunConfig, Stage, TaskPolicy
from cat_bert.recipes.cpu import small
from cat_bert.recipes.paper import ALL_TASKS, Tasks, algorithm_1, paper_wwm


def _three_to_two(stages: tuple[Stage, ...], tasks: Tasks) -> tuple[Stage, ...]:
    policy = TaskPolicy(dict.fromkeys(tasks, 2.0) | {tasks[0]: 3.0})
    return replace(stages[0], policy=policy), *stages[1:]


def _best_cpu_on_minilm(tasks: Tasks = ALL_TASKS) -> RunConfig:
    like = small(tasks)
    return replace(
        like,
        backbone="cross-encoder/ms-marco-MiniLM-L12-v2",
        stages=_three_to_two(algorithm_1(1000 * len(tasks), 7e-5), tasks),
        features=replace(like.features, full_labels=True, history_distances=True),
        expected_f1=True,
    )


def _best_gpu_on_bert(tasks: Tasks = ALL_TASKS) -> RunConfig:
    paper, cpu = paper_wwm(tasks), _best_cpu_on_minilm(tasks)
    return replace(
        paper,
        stages=_three_to_two(paper.stages, tasks),
        features=cpu.features,
        history_rate_multiplier=cpu.history_rate_multiplier,
        expected_f1=True,
    )


SUPERSEDED: dict[str, Callable[..., RunConfig]] = {
    "best_cpu": _best_cpu_on_minilm,
    "best_gpu": _best_gpu_on_bert,
}
