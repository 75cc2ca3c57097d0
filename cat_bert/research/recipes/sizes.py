"""Scales a published experiment down, to the backbone and budget of `small` or `tiny`."""

from dataclasses import replace

from cat_bert.config import RunConfig
from cat_bert.research.recipes import cpu, poster

SIZES = ("paper", "small", "tiny")


def at_size(config: RunConfig, size: str) -> RunConfig:
    """What tells one row of a table from another stays as it is."""
    if size == "paper":
        return config
    like, layers = (cpu.small(("quac",)), 6) if size == "small" else (cpu.tiny(("quac",)), 2)
    one_task = like.stages[0]
    tasks = config.stages[0].policy.task_weights or config.tasks
    config = config.with_steps(one_task.num_train_steps * len(tasks))
    config = replace(config, backbone=like.backbone, epochs=None)
    if config.calibration_share:  # These sizes go with less data, and a fit needs several articles.
        config = replace(config, calibration_share=0.1)
    config = poster.for_less_data(config)
    if config.uses_word_vectors:  # The rest is for a pretrained encoder.
        return config
    no_answer = "cls" if config.features.no_answer == "cls" else like.features.no_answer
    return replace(
        config,
        stages=tuple(
            stage if stage.attends else replace(stage, learning_rate=one_task.learning_rate)
            for stage in config.stages
        ),
        attention_layers=min(config.attention_layers, layers),
        features=replace(config.features, no_answer=no_answer, one_window_per_question=True),
        hidden_dropout=like.hidden_dropout,
        attention_dropout=like.attention_dropout,
        history_rate_multiplier=like.history_rate_multiplier,
        train_word_embeddings=like.train_word_embeddings,
    )
