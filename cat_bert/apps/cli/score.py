"""Scores a predictions file with the task's official metric."""

import json
from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli.parsing import Flags
from cat_bert.research.tasks import dataset_task


def define(flags: Flags) -> None:
    flags.add("task", str, "quac, coqa, squad2, or the name of your own.", required=True)
    flags.add("gold_file", Path, "The questions with their answers.", required=True)
    flags.add("predictions_file", Path, "In the task's official format.", required=True)


def run(args: SimpleNamespace) -> None:
    task = dataset_task(args.task)
    print(json.dumps(task.score(task.read_gold(args.gold_file), args.predictions_file), indent=2))
