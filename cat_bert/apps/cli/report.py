"""Turns run folders into one HTML file, and prints its tables as Markdown."""

import logging
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli import outputs
from cat_bert.apps.cli.parsing import Flags
from cat_bert.core.paths import expanded
from cat_bert.core.storage import writing
from cat_bert.errors import InputError

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    flags.add("runs", list, "A run folder, or a folder of them. May be repeated.", required=True)
    flags.add("data_dir", Path, "The data folder that the runs were trained on.", required=True)
    define_page(flags, "report.html")
    flags.add("example", str, "The id of a dev question or dialogue, for Figure 3.")
    flags.add("seed", int, "Draws the wrong answers, and Figure 3's example.", 0)


def define_page(flags: Flags, default: str) -> None:
    flags.add("output_file", Path, "The HTML file to write.", default)


def check_page(path: Path, inputs: Iterable[Path]) -> Path:
    if not writing.is_stream(path) and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output_file={path}: name a file that ends in .html")
    return outputs.check_file(path, inputs)


def run(args: SimpleNamespace) -> None:
    from cat_bert.research.reporting.runs import find_runs, read_runs

    folders = find_runs([expanded(name) for name in args.runs])
    inputs = [*args.data_dir.glob("*/train.*"), *args.data_dir.glob("*/dev.*")]
    inputs += [file for folder in folders for file in outputs.model_files(folder)]
    output = check_page(args.output_file, inputs)

    from cat_bert.core.output.tables import to_markdown
    from cat_bert.research.reporting.report import build_report

    runs = read_runs(folders, args.data_dir)
    page, result_tables = build_report(runs, args.data_dir, args.example, args.seed)
    writing.write_text(output, page)
    if writing.descriptor_of(output) != 1:  # Tables after the page would spoil it.
        print(to_markdown(result_tables))
    logger.info("Wrote %s", args.output_file)
