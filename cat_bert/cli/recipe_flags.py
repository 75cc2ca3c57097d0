"""The flags that choose a recipe and override it."""

import contextlib
import dataclasses
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from cat_bert.cli.parsing import Flags
from cat_bert.config import PRECISIONS, RunConfig, Stage, TaskPolicy
from cat_bert.errors import InputError
from cat_bert.recipes import PUBLISHED, RECIPES
from cat_bert.recipes.sizes import SIZES, at_size
from cat_bert.recipes.superseded import SUPERSEDED
from cat_bert.storage.run_folder import RunFolder


def define_backbone(flags: Flags) -> None:
    flags.add(
        "backbone", str, "A TF Hub handle or SavedModel folder, or a Hugging Face id or folder."
    )
    flags.add("glove_file", Path, "Word vectors for bidaf, in GloVe's text format.")
    flags.add("max_seq_length", int, "Wordpieces in a window.")


def define_features(flags: Flags, default_recipe: str | None) -> None:
    """Those that shape the records."""
    flags.add(
        "recipe", tuple(RECIPES), "The experiment.", default_recipe, required=not default_recipe
    )
    flags.add("size", SIZES, "Scales a recipe of the paper or the poster down.")
    define_backbone(flags)
    flags.add("doc_stride", int, "Wordpieces from the start of one window to the next.")
    flags.add("history_questions", int, "Earlier questions in the input.")
    flags.add("history_turns", int, "Earlier answers marked in the passage.")
    flags.add("full_labels", bool, "Also learn CoQA's short answers, yes and no, and QuAC's acts.")
    flags.add(
        "calibration_share", float, "Share of the training passages held out to calibrate on."
    )


def define_training(flags: Flags) -> None:
    flags.add("init_from", str, "A trained run or export to start from, in place of the backbone.")
    flags.add("num_train_steps", int, "Steps in the first stage; the others keep their proportion.")
    flags.add("learning_rate", float, "The peak rate while the encoder trains.")
    flags.add(
        "train_batch_size", int, "Windows in a step, over all devices and accumulation steps."
    )
    flags.add("dropout", float, "The encoder's dropout rate.")
    flags.add("attention_layers", int, "Last layers that each head attends over; 0 skips stage 2.")
    flags.add(
        "freeze_output_layers", bool, "Leave the output layers fixed while the encoder trains."
    )
    flags.add("task_weights", str, "How often each task is drawn, as in quac=2,coqa=1,squad2=1.")
    flags.add("task_temperature", float, "Draws tasks in proportion to size ^ (1 / temperature).")
    flags.add("anneal_to_target", bool, "Draws the other tasks less and less, down to never.")
    flags.add("precision", PRECISIONS, "The type to compute in; auto by default.")
    flags.add("seed", int, "Decides task order, data order, dropout and new weights; 0 by default.")


def config_from(args: SimpleNamespace, tasks: tuple[str, ...] | None) -> RunConfig:
    """The recipe, for `tasks` or else its own, under whichever of the flags above were given."""
    if earlier := SUPERSEDED.get(args.recipe):
        folder = RunFolder(args.output_dir) if "output_dir" in vars(args) else None
        if folder and folder.holds_a_run():
            config = _under_flags(earlier, args, tasks)
            if config == folder.read_record().config:
                return config
    return _under_flags(RECIPES[args.recipe], args, tasks)


def _under_flags(
    recipe: Callable[..., RunConfig], args: SimpleNamespace, tasks: tuple[str, ...] | None
) -> RunConfig:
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
    config = recipe(tasks) if tasks else recipe()
    if "size" in given:
        if args.recipe not in PUBLISHED:
            raise InputError(f"--size scales the papers' recipes, and {args.recipe} is not one")
        config = at_size(config, given["size"])
    if "glove_file" in given:
        if config.architecture != "bidaf" or "init_from" in given:
            raise InputError("--glove_file is for --recipe=bidaf, without --init_from")
        given["glove_file"] = str(given["glove_file"])
    if "num_train_steps" in given:
        config = replace(config.with_steps(given.pop("num_train_steps")), epochs=None)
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
    if config.attention_layers and not any(stage.attends for stage in config.stages):
        raise InputError(
            f"--attention_layers: {given['recipe']} has no stage that trains attention"
        )
    stages = []
    for stage in config.stages:
        if not stage.attends:
            stage = replace(_override(stage, given), policy=_policy(config, stage.policy, given))
            if given.get("freeze_output_layers"):
                stage = replace(stage, trains=tuple(p for p in stage.trains if p != "output"))
        if config.attention_layers or not stage.attends:
            stages.append(stage)
    return tuple(stages)


def _policy(config: RunConfig, policy: TaskPolicy, given: dict[str, Any]) -> TaskPolicy:
    if "task_weights" in given:
        given = given | {"task_weights": _weights(given["task_weights"], config.tasks)}
    changed = _override(policy, given)
    if changed != policy and config.shared_head and policy.task_weights:
        raise InputError(f"{given['recipe']} trains one task at a time, and takes no task policy")
    return changed


def _weights(text: str, tasks: tuple[str, ...]) -> dict[str, float]:
    pairs = [pair.partition("=") for pair in text.lower().split(",") if pair.strip()]
    if sorted(name.strip() for name, _, _ in pairs) == sorted(tasks):
        with contextlib.suppress(ValueError):
            return {name.strip(): float(weight) for name, _, weight in pairs}
    example = ",".join(f"{task}=1" for task in tasks)
    raise InputError(f"--task_weights={text}: give each task one weight, as in {example}")
