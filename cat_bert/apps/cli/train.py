"""Trains on one task or several, scores the dev files and exports the model."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli import outputs, recipe_flags
from cat_bert.apps.cli.parsing import Flags
from cat_bert.config import BUNDLED, RunConfig
from cat_bert.core.storage import writing
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.errors import InputError
from cat_bert.research.tasks import dataset_task
from cat_bert.research.training.data_files import DataFiles
from cat_bert.research.training.options import DISTRIBUTION_STRATEGIES, Options

DATA_DIR_HELP = (
    "Holds TASK/train.json and TASK/dev.json, or .jsonl, or .csv or .xlsx for your own task."
)

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    flags.add("data_dir", Path, DATA_DIR_HELP, required=True)
    flags.add("tasks", tuple, "Comma-separated, the target first. By default the recipe's.")
    define_shared(flags, default_recipe=None)


def define_shared(flags: Flags, default_recipe: str | None) -> None:
    flags.add("output_dir", Path, "The run folder. The same command resumes it.", required=True)
    recipe_flags.define_features(flags, default_recipe)
    recipe_flags.define_training(flags)
    define_options(flags)


def define_options(flags: Flags) -> None:
    """Those that may differ when a run is resumed."""
    flags.add("records_dir", Path, "Where TFRecords are kept. By default in --output_dir.")
    flags.add("save_checkpoints_steps", int, "By default about a tenth of the run, at most 1,000.")
    flags.add(
        "eval_every_steps", int, "Steps between dev scores; 0 for none.", Options.eval_every_steps
    )
    flags.add(
        "gradient_accumulation_steps", int, "Parts to split each batch into, to save memory.", 1
    )
    flags.add("xla", bool, "Compile with XLA. By default only on a GPU; --noxla turns it off.")
    flags.add(
        "distribution_strategy",
        DISTRIBUTION_STRATEGIES,
        "auto uses every GPU, and every machine in TF_CONFIG.",
        "auto",
    )


def run(args: SimpleNamespace) -> None:
    tasks = None
    if args.tasks is not None:
        tasks = tuple(dataset_task(name).name for name in args.tasks)
        if not tasks or len(set(tasks)) < len(tasks):
            raise InputError(f"--tasks={','.join(args.tasks)}: name each task once")
    config = recipe_flags.config_of_run(args, tasks)
    start(args, config, [files_in(args.data_dir, task) for task in config.tasks])


def files_in(data_dir: Path, name: str) -> DataFiles:
    if not data_dir.is_dir():
        raise InputError(f"--data_dir={data_dir}: no such folder")
    return DataFiles.in_folder(dataset_task(name), data_dir)


def options_from(args: SimpleNamespace) -> Options:
    if args.records_dir:
        writing.check_writable(args.records_dir / "records", "--records_dir")
    return Options(
        args.records_dir,
        args.save_checkpoints_steps,
        args.eval_every_steps,
        args.gradient_accumulation_steps,
        args.xla,
        args.distribution_strategy,
    )


def check_inputs_are_safe(
    config: RunConfig, data: Iterable[DataFiles], output_dir: Path, options: Options
) -> None:
    inputs = [path for source in data for path in (source.train, source.dev)]
    inputs += [
        Path(n)
        for n in (config.backbone, config.init_from, config.glove_file)
        if n not in (None, "", BUNDLED)
    ]
    outputs.check_run(output_dir, inputs)
    outputs.check_records(options.records_dir or RunFolder(output_dir).records, inputs)


def start(args: SimpleNamespace, config: RunConfig, data: list[DataFiles]) -> None:
    options = replace(options_from(args), recipe=recipe_flags.recipe_name(args.recipe, args.size))
    check_inputs_are_safe(config, data, args.output_dir, options)
    folder = RunFolder(args.output_dir)

    from cat_bert.research.reporting.training_gain import before_and_after
    from cat_bert.research.training.run import train

    if metrics := train(config, data, args.output_dir, options):
        print(json.dumps(metrics, indent=2), flush=True)
        for line in before_and_after(folder, data[0]):  # Not on stdout, which stays one JSON value.
            logger.info("%s", line)
