"""Beyond the paper: the recipes that make the bundled model, and a counterpart for a GPU."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import BUNDLED, LONG_ANSWERS, FeatureConfig, RunConfig, Stage, TaskPolicy
from cat_bert.research.recipes.paper import Tasks

# CoQA's short answers serve a person best, so its head is the target and so the default.
_TASKS = ("coqa", "quac", "squad2")
_FEATURES = FeatureConfig(
    doc_stride=256,
    max_query_length=96,
    history_questions=3,
    no_answer="cls",
    full_labels=True,
    history_distances=True,
    answers_as_text=True,
    excerpts=True,
    literal_labels=True,
)


def _stage(tasks: Tasks, steps: int, rate: float, target: float, quac: float) -> Stage:
    """The backbone is already fine-tuned on SQuAD 2.0, so a low weight prevents forgetting it."""
    weights = {task: {"quac": quac, "squad2": 1.0}.get(task, target) for task in tasks}
    return Stage(steps, rate, ("encoder", "attention", "output"), TaskPolicy(weights))


def best_cpu(tasks: Tasks = _TASKS) -> RunConfig:
    """The bundled model's start: an adapter on a RoBERTa that already reads, on excerpts."""
    return RunConfig(
        backbone="deepset/roberta-base-squad2",
        tasks=tasks,
        # Each stage ends with a model that can be used. QuAC's windows cost the most, so most come
        # last.
        stages=(
            _stage(tasks, 600, 5e-4, target=15.0, quac=4.0),
            _stage(tasks, 300, 4e-4, target=15.0, quac=4.0),
            _stage(tasks, 600, 3e-4, target=15.0, quac=4.0),
            _stage(tasks, 1500, 4e-4, target=10.0, quac=9.0),
            _stage(tasks, 1200, 3e-4, target=10.0, quac=9.0),
        ),
        attention_layers=3,
        features=_FEATURES,
        train_batch_size=8,
        hidden_dropout=0.0,
        attention_dropout=0.0,
        history_rate_multiplier=2.0,
        train_word_embeddings=False,
        calibration_share=0.08,
        expected_f1=True,
        margin_decoding=True,
        adapter_rank=16,
    )


def best_gpu(tasks: Tasks = _TASKS) -> RunConfig:
    """`best_cpu` for longer, with dropout, for the full datasets. It has not been run."""
    return replace(
        best_cpu(tasks),
        stages=(_stage(tasks, 20_000, 3e-4, target=10.0, quac=9.0),),
        train_batch_size=32,
        hidden_dropout=0.1,
        attention_dropout=0.1,
        calibration_share=0.02,
        adapter_rank=64,
    )


def bundled(tasks: Tasks = (*_TASKS, LONG_ANSWERS)) -> RunConfig:
    """The bundled model, trained on from itself, on what `data_prep.bundled.build` writes."""
    # The public tasks are only replayed, so that their heads keep up with the encoder.
    weights = {task: {"coqa": 9.0, "quac": 9.0, "squad2": 3.0}.get(task, 79.0) for task in tasks}
    return replace(
        best_cpu(tasks),
        init_from=BUNDLED,
        stages=(Stage(2200, 4e-4, ("encoder", "attention", "output"), TaskPolicy(weights)),),
        train_batch_size=16,
        output_rate_multiplier=3.0,
        calibration_share=0.0,  # `data_prep.bundled.store` calibrates it, in int8.
        frozen_layers=5,  # Which saves a fifth of a step.
    )


RECIPES: tuple[Callable[..., RunConfig], ...] = (best_cpu, best_gpu, bundled)
