"""Trains a recipe on one task, scores its dev file and exports the model."""

from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli import recipe_flags, train
from cat_bert.apps.cli.parsing import Flags
from cat_bert.errors import InputError
from cat_bert.research.tasks import dataset_task
from cat_bert.research.training.data_files import DataFiles


def define(flags: Flags) -> None:
    flags.add("task", str, "quac, coqa, squad2, or the name of your own.", required=True)
    flags.add("data_dir", Path, train.DATA_DIR_HELP)
    flags.add("train_file", Path, "In place of --data_dir. A public task also needs --dev_file.")
    flags.add("dev_file", Path, "With --train_file, in place of --data_dir.")
    train.define_shared(flags, default_recipe="small")


def run(args: SimpleNamespace) -> None:
    task = dataset_task(args.task)
    config = recipe_flags.config_of_run(args, (task.name,))
    if args.data_dir and not (args.train_file or args.dev_file):
        data = train.files_in(args.data_dir, task.name)
    elif args.train_file and args.dev_file and not args.data_dir:
        data = DataFiles(task, args.train_file, args.dev_file)
    elif args.train_file and not (args.data_dir or task.is_public):
        data = DataFiles(task, args.train_file, args.train_file, holds_out_dev=True)
    else:
        raise InputError("give either --data_dir, or both --train_file and --dev_file")
    train.start(args, config, [data])
