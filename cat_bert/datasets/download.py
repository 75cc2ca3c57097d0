"""Fetches the official files into a data folder."""

import logging
from collections.abc import Iterable
from pathlib import Path

import pooch
from tqdm import tqdm

from cat_bert import files
from cat_bert.datasets.official import OfficialFile
from cat_bert.errors import InputError, first_line

logger = logging.getLogger(__name__)


def download(data_dir: Path, wanted: Iterable[OfficialFile]) -> None:
    missing = []
    for file in wanted:
        path = data_dir / file.name
        if not path.exists():
            missing.append(file)
        elif files.sha256(path) == file.sha256:
            logger.info("%s is already there", path)
        else:
            raise InputError(f"{path}: exists and is not the official file; move it away first")
    pooch.get_logger().setLevel(logging.WARNING)
    for file in missing:
        path = data_dir / file.name
        logger.info("Downloading %s", file.url)
        try:
            # pooch writes under another name, and renames once the checksum matches.
            with tqdm(desc=file.name, total=1, unit="B", unit_scale=True) as bar:
                checksum = f"sha256:{file.sha256}"
                pooch.retrieve(file.url, checksum, path.name, path.parent, progressbar=bar)
        except ValueError:
            raise InputError(f"{file.url}: the download has the wrong SHA-256") from None
        except OSError as error:
            raise InputError(f"{file.url}: cannot download it ({first_line(error)})") from None
