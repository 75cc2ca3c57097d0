"""Runs every row of a published table, and prints it. The same command resumes it."""

import gc
import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli import recipe_flags, train
from cat_bert.apps.cli.parsing import Flags
from cat_bert.config import PRECISIONS, RunConfig
from cat_bert.core.output.tables import ResultTable, to_markdown
from cat_bert.errors import InputError
from cat_bert.research.experiments.plan import PlannedRun, finished_rows, plan
from cat_bert.research.experiments.tables import TABLES, Row, Table
from cat_bert.research.recipes import RECIPES
from cat_bert.research.recipes.overrides import Overrides
from cat_bert.research.recipes.sizes import SIZES, at_size
from cat_bert.research.reporting import statistics

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    flags.add("table", ("1", "2", *TABLES), "Tables 1 and 2 take no training.", required=True)
    flags.add("data_dir", Path, "Holds TASK/train.json and TASK/dev.json, or .jsonl.")
    flags.add("output_dir", Path, "Gets a run folder SIZE/RECIPE/seed-N for each row and seed.")
    flags.add("size", SIZES, "paper needs a GPU; the others are for a CPU.", "small")
    flags.add("seeds", tuple, "Comma-separated.", "0")
    flags.add("recipes", tuple, "Comma-separated: run only these rows.")
    flags.add("list", bool, "List the runs with their steps and costs, and train nothing.", False)
    flags.add("timed_steps", int, "With --list: steps to time on each task; 0 for no costs.", 2)
    flags.add("task_policy", str, f"{recipe_flags.POLICY_HELP} It runs beside equal shares.")
    flags.add("steps_per_task", int, "Steps of a one-task row; the others keep their proportion.")
    recipe_flags.define_backbone(flags)
    flags.add("train_batch_size", int, "Windows in a step.")
    flags.add("precision", PRECISIONS, "The type to compute in; auto by default.")
    train.define_options(flags)


def run(args: SimpleNamespace) -> None:
    if args.table == "2":
        return print(to_markdown([statistics.table_2()]))
    if args.data_dir is None:
        raise InputError("--data_dir is required")
    if args.table == "1":
        return print(to_markdown([statistics.table_1(args.data_dir)]))
    if args.output_dir is None:
        raise InputError("--output_dir is required")

    table = TABLES[args.table]
    rows, seeds = _rows(table, args), _seeds(args.seeds)
    configs = [(row.recipe, _config(table, row, seed, args)) for seed in seeds for row in rows]
    if args.task_policy:
        configs += _with_policy(configs, args.task_policy)
    tasks = {task for _, config in configs for task in config.tasks}
    data = {task: train.files_in(args.data_dir, task) for task in sorted(tasks)}
    root = args.output_dir / args.size
    runs = plan(configs, data, root)
    if args.list:
        return print(to_markdown([_listing(table, runs, args)]))
    _train(runs, args)

    from cat_bert.research.reporting.comparison import policy_gains, sections
    from cat_bert.research.reporting.runs import read_runs

    earlier = finished_rows(table, root, data[table.task].hashes()["dev"])
    finished = read_runs(sorted({*earlier, *(run.folder.path for run in runs)}), args.data_dir)
    results = [each for part in sections(args.table, finished) for each in part.result_tables]
    return print(to_markdown([*results, *policy_gains(finished)]))


def _rows(table: Table, args: SimpleNamespace) -> list[Row]:
    known = [row.recipe for row in table.rows]
    wanted = [name.lower() for name in args.recipes or []]
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"--recipes: {unknown[0]} is not one of {', '.join(known)}")
    rows = [row for row in table.rows if row.recipe in (wanted or known)]
    left_out = [
        row
        for row in rows
        if not row.config(args.size) or (args.backbone and not row.backbone_beside(args.backbone))
    ]
    reason = "only at --size=paper, on BERT from TF Hub or Hugging Face"
    if left_out == rows:
        raise InputError(f"--recipes={','.join(args.recipes)}: these run {reason}")
    if left_out:
        logger.info(
            "Leaving out rows that run %s: %s", reason, "; ".join(r.label for r in left_out)
        )
    return [row for row in rows if row not in left_out]


def _seeds(seeds: list[str]) -> list[int]:
    if not seeds or not all(seed.isdecimal() and len(seed) < 10 for seed in seeds):
        raise InputError(
            f"--seeds={','.join(seeds)}: give whole numbers of up to 9 digits, as in 0,1,2"
        )
    return [int(seed) for seed in seeds]


def _config(table: Table, row: Row, seed: int, args: SimpleNamespace) -> RunConfig:
    given = vars(args) | {"recipe": row.recipe, "seed": seed, "task_policy": None}
    given["backbone"] = args.backbone and row.backbone_beside(args.backbone)
    if not RECIPES[row.recipe]().uses_word_vectors:
        given["glove_file"] = None
    if args.steps_per_task is not None:
        if args.steps_per_task < 1:
            raise InputError(f"--steps_per_task must be at least 1, not {args.steps_per_task}")
        own, one_task = (
            at_size(config, args.size).stages[0].num_train_steps
            for config in (RECIPES[row.recipe](), RECIPES[table.baseline]((table.task,)))
        )
        given["num_train_steps"] = round(own * args.steps_per_task / one_task)
    return recipe_flags.config_from(SimpleNamespace(**given), None)


def _with_policy(configs: list[tuple[str, RunConfig]], policy: str) -> list[tuple[str, RunConfig]]:
    """A second run for each that draws its tasks in equal shares."""
    name, overrides = re.sub(r"\W", "_", policy), Overrides(task_policy=policy)
    drawing = [(r, c) for r, c in configs if c.tasks[1:] and not c.stages[0].policy.task_weights]
    if not drawing:
        raise InputError("--task_policy: none of these rows draws among several tasks")
    return [(f"{recipe}+{name}", overrides.apply(config)) for recipe, config in drawing]


def _listing(table: Table, runs: list[PlannedRun], args: SimpleNamespace) -> ResultTable:
    rows, total = [], 0
    for run in runs:
        left = run.config.total_steps - run.steps_done
        total += left
        state = (
            f"stage 1 from {run.first_stage_from.parent.name}" if run.first_stage_from else "to run"
        )
        if run.folder.holds_a_run():
            state = "finished" if run.folder.metrics.exists() else "to resume"
        steps = " + ".join(f"{stage.num_train_steps:,}" for stage in run.config.stages)
        rows.append([run.recipe, str(run.config.seed), steps, f"{left:,}", state])
    header = ["Recipe", "Seed", "Steps", "Left", "State"]
    note = f"{len(runs)} run{'s' * (len(runs) > 1)}, with {total:,} steps left."
    listing = ResultTable(table.title, header, rows, note)
    return _with_costs(listing, runs, args) if args.timed_steps > 0 else listing


def _with_costs(listing: ResultTable, runs: list[PlannedRun], args: SimpleNamespace) -> ResultTable:
    from cat_bert.research.training.costs import timings

    timed = timings([(r.config, r.data) for r in runs], train.options_from(args), args.timed_steps)
    costs = [
        (t.hours_left(run.config, run.steps_done), t.memory / 1e9, t.disk(run.config) / 1e9)
        if t
        else None
        for run, t in zip(runs, timed, strict=True)
    ]
    if not (known := list(filter(None, costs))):
        return listing
    hours, memory, disk = zip(*known, strict=True)
    working = max(6 * t.weights for t in timed if t) / 1e9  # Two checkpoints with Adam's moments.
    note = (
        f"{listing.note} Here {'they' if all(costs) else 'those that were timed'} take about "
        f"{sum(hours):,.1f} hours without scoring, {max(memory):.1f} GB of memory, and "
        f"{sum(disk) + working:,.1f} GB of disk besides the records."
    )
    cells = [[f"{value:,.1f}" for value in each] if each else ["?"] * 3 for each in costs]
    rows = [[*row, *more] for row, more in zip(listing.rows, cells, strict=True)]
    header = [*listing.header, "Hours", "Memory, GB", "Disk, GB"]
    return ResultTable(listing.title, header, rows, note)


def _train(runs: list[PlannedRun], args: SimpleNamespace) -> None:
    if os.environ.get("TF_CONFIG") and args.distribution_strategy != "off":
        raise InputError("TF_CONFIG is set; across machines, run each row with `cat-bert train`")
    options = train.options_from(args)
    options = replace(options, records_dir=options.records_dir or args.output_dir / "records")
    for run in runs:
        train.check_inputs_are_safe(run.config, run.data, run.folder.path, options)

    from cat_bert.research.training import run as training

    for number, run in enumerate(runs, start=1):
        logger.info("Run %d of %d: %s, seed %d", number, len(runs), run.recipe, run.config.seed)
        borrowing = replace(
            options,
            first_stage_from=run.first_stage_from,
            recipe=recipe_flags.recipe_name(run.recipe.partition("+")[0], args.size),
        )
        training.train(run.config, run.data, run.folder.path, borrowing)
        gc.collect()  # Traced functions hold the last model in reference cycles.
