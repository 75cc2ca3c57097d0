"""Progress bars on stderr. They follow the log level, so library callers see none by default."""

import logging
import sys
from typing import Any

from tqdm import tqdm


def progress_bar(logger: logging.Logger, title: str, total: int, unit: str, **options: Any) -> tqdm:
    """A bar that appears after two seconds, and redraws rarely when stderr is not a terminal."""
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        maxinterval=60,
        smoothing=0.05,
        dynamic_ncols=True,
        disable=not logger.isEnabledFor(logging.INFO),
        **options,
    )
