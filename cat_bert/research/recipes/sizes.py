"""Scales a published experiment down, to the backbone and budget of `small` or `tiny`."""

from dataclasses import replace

from cat_bert.config import RunConfig
from cat_bert.research.recipes import cpu, poster

SIZES = ("paper", "small", "tiny")


def at_size(config: RunConfig, size: str) -> RunConfig:
    """Scales `config` to `size`, keeping the settings that distinguish a table's rows."""
    if size == "paper":
        return config
    template, layers = (cpu.small(("quac",)), 6) if size == "small" else (cpu.tiny(("quac",)), 2)
    one_task = template.stages[0]
    tasks = config.stages[0].policy.task_weights or config.tasks
    config = config.with_steps(one_task.num_train_steps * len(tasks))
    config = replace(config, backbone=template.backbone, epochs=None)
    if config.calibration_share:  # These sizes go with less data, and a fit needs several articles.
        config = replace(config, calibration_share=0.1)
    config = poster.for_less_data(config)
    if config.uses_word_vectors:  # The rest is for a pretrained encoder.
        return config
    no_answer = "cls" if config.features.no_answer == "cls" else template.features.no_answer
    return replace(
        config,
        stages=tuple(
            stage
            if stage.trains_attention
            else replace(stage, learning_rate=one_task.learning_rate)
            for stage in config.stages
        ),
        attention_layers=min(config.attention_layers, layers),
        features=replace(config.features, no_answer=no_answer, one_window_per_question=True),
        hidden_dropout=template.hidden_dropout,
        attention_dropout=template.attention_dropout,
        history_rate_multiplier=template.history_rate_multiplier,
        train_word_embeddings=template.train_word_embeddings,
    )
