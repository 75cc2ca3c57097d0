"""Recipes of our own, for a CPU. They depart from the paper."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import FeatureConfig, RunConfig
from cat_bert.recipes.paper import ALL_TASKS, Tasks, algorithm_1

DISTILBERT_SQUAD = "distilbert/distilbert-base-cased-distilled-squad"


def small(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A 6-layer MiniLM on 6,600 windows a task. For a CPU; departs from the paper."""
    return RunConfig(
        backbone="cross-encoder/ms-marco-MiniLM-L6-v2",
        tasks=tasks,
        stages=algorithm_1(550 * len(tasks), 1e-4),
        attention_layers=3,
        features=FeatureConfig(no_answer="every_window", one_window_per_question=True),
        hidden_dropout=0.0,
        attention_dropout=0.0,
        history_rate_multiplier=10.0,
        train_word_embeddings=False,
    )


def tiny(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A 2-layer BERT on 5,000 windows a task. Shows that everything runs; reads poorly."""
    return replace(
        small(tasks),
        backbone="google/bert_uncased_L-2_H-128_A-2",
        stages=algorithm_1(420 * len(tasks), 5e-4),
        attention_layers=2,
    )


def few_shot(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A DistilBERT that already reads, on 480 windows a task. For a few dozen dialogues."""
    return replace(
        small(tasks),
        backbone=DISTILBERT_SQUAD,
        stages=algorithm_1(60 * len(tasks), 3e-5),
        train_batch_size=8,
    )


RECIPES: tuple[Callable[..., RunConfig], ...] = (small, tiny, few_shot)
