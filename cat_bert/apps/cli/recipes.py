"""Lists the recipes, or prints one in full."""

import json
from dataclasses import asdict
from types import SimpleNamespace

from cat_bert.apps.cli import recipe_flags
from cat_bert.apps.cli.parsing import Flags
from cat_bert.research.recipes import RECIPES


def define(flags: Flags) -> None:
    flags.add("recipe", str, "Print this recipe's settings as JSON, which train also takes.")


def run(args: SimpleNamespace) -> None:
    if args.recipe:
        print(json.dumps(asdict(recipe_flags.config_from(args, None)), indent=2))
        return
    for name, recipe in RECIPES.items():
        config = recipe()
        steps = " + ".join(f"{stage.num_train_steps:,}" for stage in config.stages)
        length = f"{config.epochs} epochs" if config.epochs else f"{steps} steps"
        print(f"{name:<25}{recipe.__doc__}")
        print(f"{'':<25}{', '.join(config.tasks)}; {length}; {config.init_from or config.backbone}")
