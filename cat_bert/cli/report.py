"""Turns run folders into one HTML file, and prints its tables as Markdown."""

import logging
from pathlib import Path
from types import SimpleNamespace

from cat_bert.cli.parsing import Flags
from cat_bert.errors import InputError
from cat_bert.storage import writing

logger = logging.getLogger(__name__)


def define(flags: Flags) -> None:
    flags.add("runs", list, "A run folder, or a folder of them. May be repeated.", required=True)
    flags.add("data_dir", Path, "The data folder that the runs were trained on.", required=True)
    define_page(flags, "report.html")
    flags.add("example", str, "The id of a dev question or dialogue, for Figure 3.")
    flags.add("seed", int, "Draws the wrong answers, and Figure 3's example.", 0)


def define_page(flags: Flags, default: str) -> None:
    flags.add("output_file", Path, "The HTML file to write.", default)


def check_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"--output_file={path}: name a file that ends in .html")
    writing.check_writable(path, "--output_file")


def run(args: SimpleNamespace) -> None:
    check_page(args.output_file)

    from cat_bert.reporting.report import build_report
    from cat_bert.reporting.runs import find_runs, read_runs
    from cat_bert.reporting.sheets import to_markdown

    runs = read_runs(find_runs([Path(name).expanduser() for name in args.runs]), args.data_dir)
    page, sheets = build_report(runs, args.data_dir, args.example, args.seed)
    writing.write_text(args.output_file.resolve(), page)
    print(to_markdown(sheets))
    logger.info("Wrote %s", args.output_file)
