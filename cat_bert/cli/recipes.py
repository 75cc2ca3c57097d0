"""Lists the recipes, or prints one in full."""

import json
from dataclasses import asdict
from types import SimpleNamespace

from cat_bert.cli.parsing import Flags
from cat_bert.recipes import RECIPES


def define(flags: Flags) -> None:
    flags.add("recipe", tuple(RECIPES), "Print this recipe's settings as JSON.")


def run(args: SimpleNamespace) -> None:
    if args.recipe:
        print(json.dumps(asdict(RECIPES[args.recipe]()), indent=2))
        return
    for name, recipe in RECIPES.items():
        config = recipe()
        steps = " + ".join(f"{stage.num_train_steps:,}" for stage in config.stages)
        print(f"{name:<17}{recipe.__doc__}")
        print(f"{'':<17}{', '.join(config.tasks)}; {steps} steps; {config.backbone}")
