"""Fetches the official files into a data folder."""

import logging
from collections.abc import Iterable
from pathlib import Path

import pooch
from tqdm import tqdm

from cat_bert.core import files
from cat_bert.core.storage import writing
from cat_bert.errors import InputError, first_line
from cat_bert.research.datasets.official import OfficialFile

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
    for file in missing:
        logger.info("Downloading %s", file.url)
        with writing.staged(data_dir / file.name) as partial:
            try:
                with tqdm(desc=file.name, total=1, unit="B", unit_scale=True) as bar:
                    pooch.HTTPDownloader(progressbar=bar)(file.url, str(partial), None)
            except OSError as error:
                raise InputError(f"{file.url}: cannot download it ({first_line(error)})") from None
            if files.sha256(partial) != file.sha256:
                raise InputError(f"{file.url}: the download has the wrong SHA-256")
