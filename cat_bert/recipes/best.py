"""Beyond the paper: the best reader we have for two cores, and its ideas at full size."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import RunConfig, Stage, TaskPolicy
from cat_bert.recipes.cpu import small
from cat_bert.recipes.paper import ALL_TASKS, Tasks, algorithm_1, paper_wwm
from cat_bert.tasks import get_task


def _favouring_the_target(stages: tuple[Stage, ...], tasks: Tasks) -> tuple[Stage, ...]:
    # Both backbones have already learnt SQuAD 2.0.
    others = {task: 1.0 if task == "squad2" else 5.0 for task in tasks}
    policy = TaskPolicy(others | {tasks[0]: 9.0})
    return tuple(stage if stage.attends else replace(stage, policy=policy) for stage in stages)


def _learning_yes_and_no(tasks: Tasks) -> tuple[Stage, ...]:
    # A class layer starts at zero, and at the encoder's rate stays too unsure to outvote a span.
    weights = {task: 1.0 for task in tasks if get_task(task).free_form}
    return (Stage(250, 3e-3, ("attention", "output"), TaskPolicy(weights)),) if weights else ()


def best_cpu(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A 6-layer RoBERTa that already reads, with history distances and full labels."""
    like, (encoder, attention) = small(tasks), algorithm_1(180 * len(tasks), 5e-5)
    stages = encoder, replace(encoder, num_train_steps=120 * len(tasks)), attention
    return replace(
        like,
        backbone="deepset/tinyroberta-squad2",
        stages=_favouring_the_target(stages, tasks) + _learning_yes_and_no(tasks),
        features=replace(like.features, full_labels=True, history_distances=True),
        expected_f1=True,
    )


def best_gpu(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """`best_cpu`'s ideas on a RoBERTa-large that already reads. It has not been run."""
    paper, ours = paper_wwm(tasks), best_cpu(tasks)
    return replace(
        paper,
        backbone="deepset/roberta-large-squad2",
        stages=_favouring_the_target(paper.stages, tasks),
        features=ours.features,
        history_rate_multiplier=ours.history_rate_multiplier,
        expected_f1=ours.expected_f1,
    )


RECIPES: tuple[Callable[..., RunConfig], ...] = (best_cpu, best_gpu)
