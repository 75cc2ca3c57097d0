"""Beyond the paper: the best reader we have for two cores, and the same for a GPU."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import FeatureConfig, RunConfig, Stage, TaskPolicy
from cat_bert.recipes.paper import Tasks

# CoQA's short answers serve a person best, so its head is the target and so the default.
_TASKS = ("coqa", "quac", "squad2")
# Both backbones have already learnt SQuAD 2.0, and QuAC's windows cost the most.
_WEIGHTS = {"quac": 4.0, "squad2": 1.0}
_FEATURES = FeatureConfig(
    doc_stride=256,
    max_query_length=96,
    history_questions=3,
    no_answer="cls",
    full_labels=True,
    history_distances=True,
    answers_as_text=True,
    excerpts=True,
)


def best_cpu(tasks: Tasks = _TASKS) -> RunConfig:
    """The bundled model's: an adapter on a RoBERTa that already reads, trained on excerpts."""
    policy = TaskPolicy({task: _WEIGHTS.get(task, 15.0) for task in tasks})
    # Each stage takes under an hour, and ends with a model that can be used.
    schedule = ((600, 5e-4), (300, 4e-4), (600, 3e-4))
    return RunConfig(
        backbone="deepset/roberta-base-squad2",
        tasks=tasks,
        stages=tuple(
            Stage(*piece, ("encoder", "attention", "output"), policy) for piece in schedule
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
        adapter_rank=16,
    )


def best_gpu(tasks: Tasks = _TASKS) -> RunConfig:
    """`best_cpu` for longer, with dropout, for the full datasets. It has not been run."""
    cpu = best_cpu(tasks)
    return replace(
        cpu,
        stages=(replace(cpu.stages[0], num_train_steps=20_000, learning_rate=3e-4),),
        train_batch_size=32,
        hidden_dropout=0.1,
        attention_dropout=0.1,
        calibration_share=0.02,
        adapter_rank=64,
    )


RECIPES: tuple[Callable[..., RunConfig], ...] = (best_cpu, best_gpu)
