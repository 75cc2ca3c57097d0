"""A recipe as JSON: what `cat-bert recipes` prints, or a run's config.json."""

from dataclasses import replace
from pathlib import Path

from cat_bert.config import PRECISIONS, RunConfig
from cat_bert.core import files
from cat_bert.core.storage import formats
from cat_bert.core.storage.run_folder import RunRecord
from cat_bert.core.tasks import get_task
from cat_bert.errors import InputError, inside


def read_recipe(path: Path, tasks: tuple[str, ...] | None) -> RunConfig:
    """Reads a recipe, with `tasks` in place of the file's if given. Steps are not rescaled."""
    stored = files.read_json_object(path)
    if "format" in stored:
        config = formats.RUN.read(path, RunRecord).config
    else:
        config = formats.parse(formats.migrate(stored), RunConfig, str(path))
    with inside(str(path)):
        config = replace(config, tasks=tasks or tuple(get_task(t).name for t in config.tasks))
        _check(config)
    return config


def _check(config: RunConfig) -> None:
    """Validates the settings that only a file, and no flag, can get wrong."""
    if not config.tasks or len(set(config.tasks)) < len(config.tasks):
        raise InputError("tasks: name each task once")
    if config.precision not in PRECISIONS:
        raise InputError(f"precision: must be one of {', '.join(PRECISIONS)}")
    if config.epochs is not None and config.epochs < 1:
        raise InputError("epochs: must be null or at least 1")
    if config.history_rate_multiplier < 0:
        raise InputError("history_rate_multiplier: must be at least 0")
    if config.glove_file and (not config.uses_word_vectors or config.init_from):
        raise InputError("glove_file: is for the bidaf architecture, without init_from")
    if not config.stages:
        raise InputError("stages: there must be at least one")
    for number, stage in enumerate(config.stages):
        if not stage.trains:
            raise InputError(f"stages.{number}.trains: names nothing to train")
        if stage.trains_attention and not config.attention_layers:
            raise InputError(f"stages.{number}.trains: has attention, but attention_layers is 0")
        if stage.member != "reader" and not config.has_two_encoders:
            raise InputError(f"stages.{number}.member: only an ensemble has a classifier")
        if unknown := sorted(set(stage.policy.task_weights or ()) - set(config.tasks)):
            raise InputError(
                f"stages.{number}.policy.task_weights: {unknown[0]} is not one of the tasks"
            )
