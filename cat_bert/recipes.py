"""One function for each experiment. It takes the tasks, since they set the number of steps."""

from collections.abc import Callable
from dataclasses import replace

from cat_bert.config import FeatureConfig, RunConfig, Stage

Tasks = tuple[str, ...]

ALL_TASKS = ("quac", "coqa", "squad2")
DISTILBERT_SQUAD = "distilbert/distilbert-base-cased-distilled-squad"
_HUB = "https://tfhub.dev/tensorflow"


def _algorithm_1(steps: int, learning_rate: float) -> tuple[Stage, ...]:
    # The paper gives neither the length nor the rate of stage 2.
    return (
        Stage(steps, learning_rate, trains=("encoder", "output")),
        Stage(steps // 10, 1e-3, trains=("attention", "output")),
    )


def paper_base(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """The paper's CAT-BERT-3 (Table 4): BERT-base, attention over the last 3 layers."""
    return RunConfig(
        backbone=f"{_HUB}/bert_en_uncased_L-12_H-768_A-12/4",
        tasks=tasks,
        stages=_algorithm_1(24_000 * 2 ** (len(tasks) - 1), 3e-5),
        attention_layers=3,
    )


def paper_large(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """The paper's Co-L (Table 3): BERT-large, attention over the last 6 layers."""
    backbone = f"{_HUB}/bert_en_uncased_L-24_H-1024_A-16/4"
    return replace(paper_base(tasks), backbone=backbone, attention_layers=6)


def paper_wwm(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """The paper's CAT-BERT-WWM-6 (Table 4): whole-word-masking BERT-large."""
    config = replace(paper_large(tasks), backbone=f"{_HUB}/bert_en_wwm_uncased_L-24_H-1024_A-16/4")
    return replace(config, stages=_algorithm_1(48_000, 2e-5)) if len(tasks) == 3 else config


def paper_quac_only(tasks: Tasks = ("quac",)) -> RunConfig:
    """The paper's None (Table 3): BERT-base on QuAC alone, with no layer attention."""
    config = paper_base(tasks)
    return replace(config, stages=config.stages[:1], attention_layers=0)


def small(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A 6-layer MiniLM on 6,600 windows a task. For a CPU; departs from the paper."""
    return RunConfig(
        backbone="cross-encoder/ms-marco-MiniLM-L6-v2",
        tasks=tasks,
        stages=_algorithm_1(550 * len(tasks), 1e-4),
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
        stages=_algorithm_1(420 * len(tasks), 5e-4),
        attention_layers=2,
    )


def few_shot(tasks: Tasks = ALL_TASKS) -> RunConfig:
    """A DistilBERT that already reads, on 480 windows a task. For a few dozen dialogues."""
    return replace(
        small(tasks),
        backbone=DISTILBERT_SQUAD,
        stages=_algorithm_1(60 * len(tasks), 3e-5),
        train_batch_size=8,
    )


RECIPES: dict[str, Callable[..., RunConfig]] = {
    recipe.__name__: recipe
    for recipe in (paper_base, paper_large, paper_wwm, paper_quac_only, small, tiny, few_shot)
}
