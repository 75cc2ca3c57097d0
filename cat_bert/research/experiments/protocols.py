"""Tells from a run's settings alone which published rows it is, and under what protocol."""

from dataclasses import replace
from typing import Any, NamedTuple

from cat_bert.config import RunConfig
from cat_bert.research.experiments.tables import TABLES
from cat_bert.research.recipes.sizes import SIZES

# These leave a row the same experiment, and its scores comparable.
_FREE = {"seed", "precision", "glove_file"}
# These leave it the same row, comparable only with rows that were changed alike.
_PROTOCOL = {
    *("backbone", "init_from", "learning_rate", "train_batch_size", "calibration_share"),
    *("max_seq_length", "doc_stride", "hidden_dropout", "attention_dropout"),
    *("calibrates_on_articles", "output_rate_multiplier"),
}


class Protocol(NamedTuple):
    size: str
    changes: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        return ", ".join([f"size {self.size}", *(f"{n} {value}" for n, value in self.changes)])


def identify(config: RunConfig) -> dict[str, Protocol]:
    """By recipe. It has several where a shallow backbone makes two rows one, and may have none."""
    found = []
    for row in (row for table in TABLES.values() for row in table.rows):
        for size in SIZES:
            expected = row.config(size)
            changes = _changes(config, expected) if expected else None
            if changes is not None and not (row.is_large and "backbone" in changes):
                found.append((row.recipe, Protocol(size, tuple(sorted(changes.items())))))
    nearest = min((protocol for _, protocol in found), key=lambda p: len(p.changes), default=None)
    return {recipe: protocol for recipe, protocol in found if protocol == nearest}


def _changes(config: RunConfig, expected: RunConfig) -> dict[str, Any] | None:
    """None if it is another experiment altogether."""
    if len(config.stages) != len(expected.stages):
        return None
    changes = {}
    steps, usual = (c.stages[0].num_train_steps for c in (config, expected))
    if steps != usual and not config.epochs:
        changes["steps"] = f"× {steps / usual:.3g}"
    expected = replace(expected.with_steps(steps), epochs=config.epochs and expected.epochs)
    if config.tasks[0] == expected.tasks[0] and set(config.tasks) == set(expected.tasks):
        expected = replace(expected, tasks=config.tasks)
    settings = expected.settings()
    for name, value in config.settings().items():
        if value != settings[name] and name not in _FREE:
            setting = name.rpartition(" ")[2]  # Without its stage.
            if setting not in _PROTOCOL:
                return None
            changes[setting] = value
    return changes
