"""The flags that choose a recipe and override it."""

import dataclasses
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from cat_bert.cli.parsing import Flags
from cat_bert.config import PRECISIONS, RunConfig, Stage
from cat_bert.errors import InputError
from cat_bert.recipes import RECIPES


def define_features(flags: Flags, default_recipe: str | None) -> None:
    """Those that shape the records."""
    flags.add(
        "recipe", tuple(RECIPES), "The experiment.", default_recipe, required=not default_recipe
    )
    flags.add(
        "backbone", str, "A TF Hub handle or SavedModel folder, or a Hugging Face id or folder."
    )
    flags.add("max_seq_length", int, "Wordpieces in a window.")
    flags.add("doc_stride", int, "Wordpieces from the start of one window to the next.")
    flags.add("history_questions", int, "Earlier questions in the input.")
    flags.add("history_turns", int, "Earlier answers marked in the passage.")
    flags.add(
        "calibration_share", float, "Share of the training passages held out to calibrate on."
    )


def define_training(flags: Flags) -> None:
    flags.add("init_from", str, "A trained run or export to start from, in place of the backbone.")
    flags.add("num_train_steps", int, "Steps in the first stage; the others keep their proportion.")
    flags.add("learning_rate", float, "The first stage's peak rate.")
    flags.add(
        "train_batch_size", int, "Windows in a step, over all devices and accumulation steps."
    )
    flags.add("dropout", float, "The encoder's dropout rate.")
    flags.add("attention_layers", int, "Last layers that each head attends over; 0 skips stage 2.")
    flags.add(
        "freeze_output_layers", bool, "Leave the output layers fixed while the encoder trains."
    )
    flags.add("precision", PRECISIONS, "The type to compute in; auto by default.")
    flags.add("seed", int, "Decides task order, data order, dropout and new weights; 0 by default.")


def config_from(args: SimpleNamespace, tasks: tuple[str, ...] | None) -> RunConfig:
    """The recipe, for `tasks` or else its own, under whichever of the flags above were given."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    given.pop("tasks", None)
    if "init_from" in given and "backbone" in given:
        raise InputError("--init_from brings its own backbone; leave out --backbone")
    for name in {"backbone", "init_from"} & set(given):
        given[name] = model_name(given[name])
    if "dropout" in given:
        if not 0 <= given["dropout"] <= 0.9:
            raise InputError(f"--dropout must be from 0 to 0.9, not {given['dropout']}")
        given["hidden_dropout"] = given["attention_dropout"] = given["dropout"]
    config = RECIPES[args.recipe](tasks) if tasks else RECIPES[args.recipe]()
    config = _override(config, given)
    return replace(
        config, features=_override(config.features, given), stages=_stages(config, given)
    )


def model_name(name: str) -> str:
    """A folder in one spelling, so that a resumed run finds its settings unchanged."""
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    return str(path) if name.startswith("~/") or (name and path.exists()) else name


def _override(settings: Any, given: dict[str, Any]) -> Any:
    names = {field.name for field in dataclasses.fields(settings)}
    return replace(settings, **{name: given[name] for name in names & set(given)})


def _stages(config: RunConfig, given: dict[str, Any]) -> tuple[Stage, ...]:
    first, *rest = config.stages
    if config.attention_layers == 0:
        rest = [stage for stage in rest if not stage.attends]
    elif not any(stage.attends for stage in config.stages):
        raise InputError(
            f"--attention_layers: {given['recipe']} has no stage that trains attention"
        )
    new_first = _override(first, given)
    if given.get("freeze_output_layers"):
        new_first = replace(new_first, trains=tuple(p for p in first.trains if p != "output"))
    ratio = new_first.num_train_steps / first.num_train_steps
    rest = [replace(s, num_train_steps=max(round(s.num_train_steps * ratio), 1)) for s in rest]
    return new_first, *rest
