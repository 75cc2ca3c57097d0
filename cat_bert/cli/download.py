"""Fetches the official QuAC, CoQA and SQuAD 2.0 files (182 MB) and checks them."""

from pathlib import Path
from types import SimpleNamespace

from cat_bert.cli.parsing import Flags
from cat_bert.datasets import official
from cat_bert.storage import writing


def define(flags: Flags) -> None:
    flags.add("data_dir", Path, "Receives TASK/train.json and TASK/dev.json.", required=True)


def run(args: SimpleNamespace) -> None:
    from cat_bert.datasets.download import download

    writing.check_writable(args.data_dir / "quac", "--data_dir")
    download(args.data_dir, official.OFFICIAL_FILES)
